"""History through a real daemon.

    python -m benchmarks.history DATASETS [--entries N] [--old SNAPSHOTS] [--new SNAPSHOTS]

The old snapshots are written straight into the repository, and change only a small file.
"""

import argparse
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.rig import Connection, Texts, fill, once, print_table, resident_mb, summarise
from tagmemd.backup import compaction, story
from tagmemd.backup.repository import Repository, is_library_file
from tagmemd.engine import founding
from tagmemd.engine.layout import CSV, MISSES
from tagmemd.engine.library import state_dir
from tests.compaction.repos import disk_use
from tests.history.rig import git
from tests.support.daemon import Daemon
from tests.support.waiting import eventually


def write_old_snapshots(daemon: Daemon, entries: int, snapshots: int) -> Path:
    repository = Repository(state_dir(daemon.home, daemon.data_dir) / "history")
    repository.prepare()
    names = filter(is_library_file, [*founding.starter_files(), CSV])
    parents: list[str] = []
    with patch("os.fsync"), repository.objects() as objects:
        blobs = {name: objects.write((daemon.data_dir / name).read_bytes()) for name in names}
        for number in range(snapshots):
            tree = objects.write_tree(blobs | {MISSES: objects.write(b"%d\n" % number)})
            trailers = {"Stamp": f"20260101-{number:06}", "Entries": str(entries)}
            trailers["Rows"] = f"+{0 if parents else entries} ~0 -0"
            parents = [repository.write_commit(tree, story.compose(f"Miss {number}", [], trailers), parents)]
    if parents:
        repository.advance(None, parents[0])
        compaction.compact(repository.dir)
    return repository.dir


def timed(daemon: Daemon, call: Callable[[], object]) -> list[str]:
    """The time taken, the longest that another client waited meanwhile, and the daemon's size."""
    waits, done, other = [0.0], threading.Event(), Connection.to(daemon)

    def bystander() -> None:
        while not done.wait(0.01):
            waits.append(once(lambda: other.get("/alerts")))

    thread = threading.Thread(target=bystander)
    thread.start()
    try:
        took = once(call)
    finally:
        done.set()
        thread.join()
    sizes = (resident_mb(daemon.process.pid, measure) for measure in ("VmRSS", "VmHWM"))
    return [f"{figure:.0f}" for figure in (took * 1000, max(waits) * 1000, *sizes)]


def grow(client: Connection, texts: Texts, ids: Sequence[str], count: int) -> None:
    took = []
    for number in range(count):
        client.post("/entries", {"content": texts.memory(len(ids) + number)})
        if number % 5 == 0:
            client.post("/supersede", {"targetId": ids[10 + number], "内容": f"更正 {number}"})
        if number % 7 == 1:
            client.post("/archive", {"targetId": ids[len(ids) // 2 + number], "force": True})
        took.append(once(lambda: client.post("/history")))
    print(f"{count} snapshots, ms each (p50 / p95): {summarise(took)}")


def compare_with_git(history: Path, backup: Path) -> None:
    stock = shutil.copytree(history, history.with_name("stock"))
    # Without -f, git would keep our deltas instead of finding its own.
    git(stock, "repack", "-adf")
    sizes = [disk_use(repo) / 1e6 for repo in (history, backup, stock)]
    print("history {:.2f} MB, backup {:.2f} MB, stock git {:.2f} MB".format(*sizes))


def steps(
    client: Connection, repo: Path, drive: Path, texts: Texts, ids: Sequence[str], new: int
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each call to time. What lies between them prepares the next."""
    get, post = client.get, client.post
    post("/history")
    written = post("/entries", {"content": "The entry whose life is read"})["id"]
    yield "snapshot", lambda: post("/history")
    start = post("/history")["commit"]
    grow(client, texts, ids, new)
    eventually(lambda: time.sleep(0.5) or not compaction.needs_compaction(repo), 600)
    post("/backup/dir", {"dir": str(drive)})
    yield "first backup", lambda: post("/backup")
    compare_with_git(repo, Path(get("/backup")["repo"]))
    yield "timeline, first call", lambda: get("/history")
    yield "timeline", lambda: get("/history", offset=5000)
    yield "activity", lambda: get("/history/activity")
    yield "a snapshot's changes", lambda: get("/history/changes", stamp=start)
    yield "an entry's life", lambda: get("/history/entry", id=written)
    yield "an imported entry's life", lambda: get("/history/entry", id=ids[len(ids) // 2 + 1])
    yield "diff", lambda: get("/history/diff", **{"from": start, "to": "main~2"})
    yield "backup status", lambda: get("/backup")
    post("/entries", {"content": "One more before the next backup"})
    yield "next backup", lambda: post("/backup")
    yield "verify both copies", lambda: post("/verify")
    yield "undo", lambda: post("/undo")
    yield "restore preview", lambda: post("/restore", {"stamp": start, "dryRun": True})
    yield "restore", lambda: post("/restore", {"stamp": start})
    post("/entries", {"content": "Pending at the stop"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    for name, default in (("--entries", 10_000), ("--old", 10_000), ("--new", 20)):
        parser.add_argument(name, type=int, default=default)
    given = parser.parse_args()
    texts = Texts(given.datasets)
    entries = list(texts.entries(given.entries))
    with tempfile.TemporaryDirectory() as scratch:
        daemon = Daemon(Path(scratch))
        fill(daemon, entries)
        repo = write_old_snapshots(daemon, given.entries, given.old)
        try:
            client = Connection.to(daemon.start())
            eventually(lambda: time.sleep(0.2) or client.get("/status")["indexed"], 600)
            calls = steps(
                client, repo, Path(scratch) / "drive", texts, [entry.id for entry in entries], given.new
            )
            rows = [(name, *timed(daemon, call)) for name, call in calls]
            print_table(["", "ms", "others waited, ms", "resident MB", "peak MB"], rows)
            print(f"stop with a change pending: {once(daemon.stop) * 1000:.0f} ms")
            git(repo, "fsck", "--strict")
        finally:
            daemon.close()


if __name__ == "__main__":
    main()
