"""An import through a real daemon, and what others wait meanwhile: python -m benchmarks.importing [ROWS]"""

import itertools
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.importing.support import card_database, json_lines, note, put, row, table
from tests.support.daemon import Daemon

_WORDS = """deploy cache proxy timeout migration webhook retry index schema docker queue worker lockfile
发布 缓存 端口 超时 迁移 回调 重试 索引 日志 证书 队列 打包 灰度 回滚"""


def _sources(folder: Path, rows: int) -> dict[str, Path]:
    pick, words = random.Random(1), _WORDS.split()
    texts = [f"{' '.join(pick.choices(words, k=16))} case{number}" for number in range(rows)]
    entries = [row(at, text, project=f"project{at % 40}", depth="语义") for at, text in enumerate(texts)]
    cards = [
        {"workspace": "/code/shop", "name": f"card-{at}", "body": text}
        for at, text in enumerate(texts[:1000])
    ]
    put(folder, {
        "library/store/memory.csv": table(*entries),
        "library/store/reinforce.log": "".join(f"{e.id},2026-04-01,,reinforce\n" for e in entries[::5]),
        "entries.jsonl": json_lines(*(note(f"{at:012x}", text) for at, text in enumerate(texts))),
        "MEMORY.md": "".join(f"- {text}\n" for text in texts),
    })  # fmt: skip
    return {
        f"memory.csv, {rows} rows": folder / "library",
        f"entries.jsonl, {rows} notes": folder / "entries.jsonl",
        f"MEMORY.md, {rows} bullets": folder / "MEMORY.md",
        f"memory.db, {len(cards)} cards": card_database(folder / "memory.db", *cards),
    }


@contextmanager
def _repeating(name: str, call: Callable[[], object], pause: float) -> Iterator[None]:
    waits, done = [], threading.Event()

    def repeat() -> None:
        while not waits or not done.wait(pause):
            started = time.perf_counter()
            call()
            waits.append((time.perf_counter() - started) * 1000)

    (thread := threading.Thread(target=repeat)).start()
    yield
    done.set()
    thread.join()
    print(
        f"  {len(waits)} {name} meanwhile: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms"
    )


def _cpu_seconds(daemon: Daemon) -> float:
    """Linux only."""
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text("ascii").split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def _time(daemon: Daemon, step: str, path: Path, *, apply: bool) -> None:
    started, cpu = time.perf_counter(), _cpu_seconds(daemon)
    report = daemon.post("/merge", {"path": str(path), "confirmOutside": True, "apply": apply})
    seconds, cpu = time.perf_counter() - started, _cpu_seconds(daemon) - cpu
    print(f"  {step}: {seconds:.2f} s, {cpu:.2f} s of CPU. {report['summary']}")


def _measure(daemon: Daemon, path: Path) -> None:
    numbers = itertools.count()
    daemon.write("The staging proxy needs a longer timeout")
    _time(daemon, "dry run", path, apply=False)
    with (
        _repeating("recalls", partial(daemon.recall, "staging proxy timeout"), 0.02),
        _repeating("writes", lambda: daemon.write(f"Written during the import, number {next(numbers)}"), 0.1),
    ):
        _time(daemon, "import", path, apply=True)
    _time(daemon, "again", path, apply=True)


def main(rows: int = 50_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, path) in enumerate(_sources(Path(scratch), rows).items()):
            print(name)
            daemon = Daemon(Path(scratch) / f"daemon{number}").start()
            try:
                _measure(daemon, path)
            finally:
                daemon.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
