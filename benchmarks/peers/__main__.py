"""python -m benchmarks.peers DATASETS [--only NAME ...] [--chart FILE.svg]"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import chart
from benchmarks.peers.contenders import ALL, Contender
from benchmarks.peers.transports import Mcp, OverStdio
from benchmarks.rig import Texts, Timing, measure, once, print_table, resident_mb, summarise


class Figures(NamedTuple):
    size: int
    write: Timing
    recall: Timing
    searchable: str
    first_answer: int
    memory: int


def searchable_after(contender: Contender, client: Mcp) -> str:
    waits = []
    for number in range(3):
        time.sleep(1)
        word = f"A quokka{'xyz'[number]} lives on Rottnest island number {number}"
        client.call(*contender.write(f"probe{number}", word))
        start, tries = time.perf_counter(), 0
        # Some repeat the query in their reply, so look for a word that is only in the memory.
        while f"number {number}" not in client.call(*contender.recall(word.split()[1])):
            if time.perf_counter() - start > 30:
                return "not found"
            tries += 1
            time.sleep(0.05)
        waits.append(time.perf_counter() - start if tries else 0)
    return f"{min(waits):.1f}-{max(waits):.1f} s" if any(waits) else "at once"


def typical(one_round: Callable[[], Timing]) -> Timing:
    """The middle one of five rounds, by p95. A quick round fits inside one busy second of a shared machine."""
    rounds, deadline = [], time.monotonic() + 40
    while len(rounds) < 5 and time.monotonic() < deadline:
        # Long enough for background work to end, and too short for ReMe to close the connection.
        time.sleep(4)
        rounds.append(one_round())
    return sorted(rounds, key=lambda timing: timing.p95)[(len(rounds) - 1) // 2]


def run(contender: Contender, datasets: Path) -> Figures:
    # Questions and new memories are drawn alike for all, afresh for each round.
    texts, starts = Texts(datasets, seed=2), []
    memories = ((f"new{number}", texts.memory(contender.size + number)) for number in itertools.count())
    for _ in range(3):
        opened: list[Mcp] = []
        starts.append(
            once(
                lambda opened=opened: (
                    opened.append(contender.connect()) or opened[0].call(*contender.recall("err000007"))
                )
            )
        )
        opened[0].close()
    client = contender.connect()
    recall = typical(
        lambda: measure(lambda query: client.call(*contender.recall(query)), texts.questions(contender.calls))
    )
    write = typical(
        lambda: measure(
            lambda memory: client.call(*contender.write(*memory)),
            list(itertools.islice(memories, contender.calls)),
        )
    )
    searchable = searchable_after(contender, client)
    memory = resident_mb(contender.pid) if contender.pid else 0
    memory += 3 * resident_mb(client.process.pid) if isinstance(client, OverStdio) else 0
    client.close()
    return Figures(contender.size, write, recall, searchable, round(summarise(starts).p50), round(memory))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--only", nargs="+", choices=list(ALL), default=list(ALL))
    parser.add_argument(
        "--peers", type=Path, default=Path(tempfile.gettempdir()) / "peers", help="where to install"
    )
    parser.add_argument("--chart", type=Path)
    given = parser.parse_args()
    entries, results = list(Texts(given.datasets).entries(given.size)), {}
    for name in given.only:
        with (
            tempfile.TemporaryDirectory() as scratch,
            ALL[name](given.peers, Path(scratch), entries) as contender,
        ):
            results[contender.name] = figures = run(contender, given.datasets)
            print(contender.name, *figures, f"load {os.getloadavg()[0]:.1f}", sep=" | ", file=sys.stderr)
    headings = [
        "",
        "Entries",
        "Write, ms",
        "Recall, ms",
        "Searchable",
        "New client, ms",
        "With 3 clients, MB",
    ]
    print_table(headings, ([name, *figures] for name, figures in results.items()))
    series = {
        "Write, p95": {name: figures.write.p95 for name, figures in results.items()},
        "Recall, p95": {name: figures.recall.p95 for name, figures in results.items()},
    }
    print(chart.as_text(series))
    if given.chart:
        given.chart.write_text(chart.as_svg(series), "utf-8")


main()
