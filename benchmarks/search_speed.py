"""Times the search engine alone, without HTTP.

python -m benchmarks.search_speed DATASETS [--sizes 1000 10000 100000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import rig
from tagmemd.engine.change import RowChange
from tagmemd.engine.entry import Entry
from tagmemd.engine.search import Finder
from tests.support.library import Bench

CALLS = 300


def report(label: str, call: Callable[[str], object], inputs: Sequence[str]) -> None:
    timing = rig.measure(call, inputs)
    print(f"  {label:<34} p50 {timing.p50:8.2f}  p95 {timing.p95:8.2f} ms")


def settle(finder: Finder) -> None:
    while not finder.is_settled():
        time.sleep(0.01)


def measure(datasets: Path, size: int, folder: Path) -> None:
    texts = rig.Texts(datasets)
    queries = texts.questions(CALLS)
    with Bench(folder) as bench:
        library = bench.library
    library.commit([RowChange(None, entry) for entry in texts.entries(size)], "Fill")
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
    report(
        "recall, filtered", lambda text: finder.rank(text, 10, accept=lambda e: e.project == "blog"), queries
    )
    report("relevance", lambda text: finder.relevant(text, 6), queries)
    logs = ["\n".join(f"12:{n} ERROR {texts.memory(n)}" for n in range(600))[:50_000] for _ in range(20)]
    report("relevance, 50,000 characters", lambda text: finder.relevant(text, 6), logs)

    def append(content: str) -> None:
        entry = Entry(f"M-29990101-{len(library.table.entries):03}", content)
        library.commit([RowChange(None, entry)], "Write")

    fresh = [texts.memory(size + number) for number in range(2 * CALLS)]
    report("append, with the listener", append, fresh[:CALLS])
    report(
        "near-duplicate check and append", lambda text: (finder.similar(text), append(text)), fresh[CALLS:]
    )
    finder.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    arguments = parser.parse_args()
    for count in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            measure(arguments.datasets, count, Path(scratch))
