"""Times the search engine alone, without HTTP or the CSV append.

    python benchmarks/search_speed.py DATASETS [--sizes 1000 10000 100000]

Entries are pairs of clauses from the retrieval sets in DATASETS, and queries are those sets' own.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from tagmemd.alerts import Alerts
from tagmemd.config import Config
from tagmemd.engine.change import RowChange
from tagmemd.engine.entry import Entry
from tagmemd.engine.library import Library
from tagmemd.engine.search import Finder

SETS = ("cap-zh", "cap-en", "locomo-facts")
CALLS = 300


def texts(datasets: Path, name: str, part: str) -> list[str]:
    lines = (datasets / name / f"{part}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line)["text"] for line in lines]


def report(label: str, call: Callable[[str], object], inputs: Sequence[str]) -> None:
    times = []
    for text in inputs:
        start = time.perf_counter()
        call(text)
        times.append((time.perf_counter() - start) * 1000)
    times.sort()
    print(f"  {label:<34} p50 {times[len(times) // 2]:8.2f}  p95 {times[len(times) * 95 // 100]:8.2f} ms")


def settle(finder: Finder) -> None:
    while not finder.is_settled():
        time.sleep(0.01)


def measure(datasets: Path, size: int, folder: Path) -> None:
    chance = random.Random(1)
    corpora = [texts(datasets, name, "corpus") for name in SETS]
    queries = chance.sample([query for name in SETS for query in texts(datasets, name, "queries")], CALLS)

    def sentence() -> str:
        first, second = chance.sample(chance.choice(corpora), 2)
        return f"{first} {re.split('[,，]', second)[0]} ref{chance.randrange(size)}"

    def entry(number: int, content: str) -> Entry:
        return Entry(f"M-20270101-{number:03}", content, "2027-01-01", "tests", project=f"p{number % 4}")

    (folder / "config.toml").write_text("[semantic]\nenabled = false\n", "utf-8")
    library = Library(
        folder / "data", folder / "state", Config(folder), Alerts(folder / "alerts"), create=True
    )
    library.commit([RowChange(None, entry(number, sentence())) for number in range(size)], "Fill")
    print(f"{size:,} entries")
    start = time.perf_counter()
    finder = Finder(library)
    report("recall during the first build", lambda text: finder.rank(text, 10), queries[:20])
    settle(finder)
    print(f"  first build {time.perf_counter() - start:.1f} s")
    finder.close()
    start = time.perf_counter()
    finder = Finder(library)
    finder.rank("first", 10)
    print(f"  reopening and a first answer {(time.perf_counter() - start) * 1000:.0f} ms")

    report("recall", lambda text: finder.rank(text, 10), queries)
    report("recall, long question", lambda text: finder.rank(text, 10), [sentence() for _ in queries])
    report(
        "recall, filtered", lambda text: finder.rank(text, 10, accept=lambda e: e.project == "p1"), queries
    )
    report("relevance", lambda text: finder.relevant(text, 6), queries)
    logs = ["\n".join(f"12:{n} w{n}x ERROR {sentence()}" for n in range(600))[:50_000] for _ in range(20)]
    report("relevance, 50,000 characters", lambda text: finder.relevant(text, 6), logs)

    def append(content: str) -> None:
        library.commit([RowChange(None, entry(len(library.table.entries), content))], "Write")

    fresh = [sentence() for _ in queries]
    report("append, with the listener", append, [sentence() for _ in queries])
    report("near-duplicate check and append", lambda text: (finder.similar(text), append(text)), fresh)
    report("append and recall", lambda text: (append(sentence()), finder.rank(text, 10)), queries)
    finder.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    arguments = parser.parse_args()
    for count in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            measure(arguments.datasets, count, Path(scratch))
