"""History through a real daemon: python -m benchmarks.history [ENTRIES] [OLD_SNAPSHOTS] [NEW_SNAPSHOTS]

The old snapshots are written straight into the repository, and change only a small file.
"""

import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tagmemd.backup import compaction, story
from tagmemd.backup.repository import Repository
from tagmemd.engine import founding
from tagmemd.engine.entry import Entry
from tagmemd.engine.layout import CSV, MISSES
from tagmemd.engine.library import state_dir
from tagmemd.engine.sheet import Form
from tests.compaction.repos import disk_use
from tests.history.rig import git
from tests.support.daemon import Daemon


def sentence(chance: random.Random, words: list[str]) -> str:
    return "".join(chance.choices(words, k=36))


def prepare(daemon: Daemon, entries: int, snapshots: int) -> Path:
    chance = random.Random(1)
    words = ["".join(chr(0x4E00 + chance.randrange(2000)) for _ in range(2)) for _ in range(5000)]
    rows = (
        Entry(f"M-20260101-{n:03}", sentence(chance, words), "2026-01-01", "测试环境", "原因", kind="记忆")
        for n in range(1, entries + 1)
    )
    files = founding.starter_files() | {CSV: Form().render(rows)}
    for name, data in files.items():
        (daemon.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (daemon.data_dir / name).write_bytes(data)
    repository = Repository(state_dir(daemon.home, daemon.data_dir) / "history")
    repository.prepare()
    parents: list[str] = []
    with patch("os.fsync"), repository.objects() as objects:
        blobs = {name: objects.write(data) for name, data in files.items() if "backup" not in name}
        for number in range(snapshots):
            tree = objects.write_tree(blobs | {MISSES: objects.write(b"%d\n" % number)})
            trailers = {"Stamp": f"20260101-{number:06}", "Entries": str(entries)}
            trailers["Rows"] = f"+{0 if parents else entries} ~0 -0"
            parents = [repository.write_commit(tree, story.compose(f"Miss {number}", [], trailers), parents)]
    if parents:
        repository.advance(None, parents[0])
        compaction.compact(repository.dir)
    print(f"{entries} entries ({len(files[CSV]) / 1e6:.1f} MB), {snapshots} old snapshots")
    return repository.dir


def resident(daemon: Daemon) -> str:
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text("ascii").splitlines()
    sizes = {line.split(":")[0]: int(line.split()[1]) >> 10 for line in lines if line.startswith("Vm")}
    return f"{sizes['VmRSS']} MiB, peak {sizes['VmHWM']}"


def timed(daemon: Daemon, name: str, call: Callable[[], Any]) -> Any:
    """Also reports the longest that another client waited meanwhile."""
    waits, done = [0.0], threading.Event()

    def bystander() -> None:
        while not done.wait(0.01):
            asked = time.perf_counter()
            daemon.get("/alerts")
            waits.append(time.perf_counter() - asked)

    thread = threading.Thread(target=bystander)
    thread.start()
    started = time.perf_counter()
    reply = call()
    took = time.perf_counter() - started
    done.set()
    thread.join()
    assert reply["ok"], reply
    print(f"{name:28}{took * 1000:8.0f} ms   others waited {max(waits) * 1000:4.0f} ms   {resident(daemon)}")
    return reply


def grow(daemon: Daemon, repo: Path, count: int) -> None:
    took = []
    for number in range(count):
        daemon.write(f"Fact {random.getrandbits(128):x} {random.getrandbits(128):x}")
        if number % 5 == 0:
            daemon.post("/supersede", {"targetId": f"M-20260101-{100 + number}", "内容": f"更正 {number}"})
        if number % 7 == 1:
            daemon.post("/archive", {"targetId": f"M-20260101-{700 + number}", "force": True})
        started = time.perf_counter()
        daemon.post("/history")
        took.append(time.perf_counter() - started)
    print(f"{count} snapshots, median {statistics.median(took) * 1000:.0f} ms")
    while compaction.needs_compaction(repo):
        time.sleep(0.5)


def compare_with_git(history: Path, backup: Path) -> None:
    stock = shutil.copytree(history, history.with_name("stock"))
    # Without -f, git would keep our deltas instead of finding its own.
    git(stock, "repack", "-adf")
    sizes = [disk_use(repo) / 1e6 for repo in (history, backup, stock)]
    print("history {:.2f} MB, backup {:.2f} MB, stock git {:.2f} MB".format(*sizes))


def main(entries: int = 10_000, old: int = 10_000, new: int = 20) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        daemon = Daemon(Path(scratch))
        repo = prepare(daemon, entries, old)
        try:
            daemon.start()
            measure(daemon, repo, new, Path(scratch) / "drive")
        finally:
            daemon.close()


def measure(daemon: Daemon, repo: Path, new: int, drive: Path) -> None:
    get, post = daemon.get, daemon.post
    post("/history")
    daemon.recall("warm")
    written = daemon.write("The entry whose life is read")
    start = timed(daemon, "snapshot", lambda: post("/history"))["stamp"]
    grow(daemon, repo, new)
    post("/backup/dir", {"dir": str(drive)})
    timed(daemon, "first backup", lambda: post("/backup"))
    compare_with_git(repo, Path(get("/backup")["repo"]))
    timed(daemon, "timeline, first call", lambda: get("/history"))
    timed(daemon, "timeline", lambda: get("/history", offset=5000))
    timed(daemon, "activity", lambda: get("/history/activity"))
    timed(daemon, "a snapshot's changes", lambda: get("/history/changes", stamp=start))
    timed(daemon, "an entry's life", lambda: get("/history/entry", id=written))
    timed(daemon, "an imported entry's life", lambda: get("/history/entry", id="M-20260101-701"))
    timed(daemon, "diff", lambda: get("/history/diff", **{"from": start, "to": "main~2"}))
    timed(daemon, "backup status", lambda: get("/backup"))
    daemon.write("One more before the next backup")
    timed(daemon, "next backup", lambda: post("/backup"))
    timed(daemon, "verify both copies", lambda: post("/verify"))
    timed(daemon, "undo", lambda: post("/undo"))
    timed(daemon, "restore preview", lambda: post("/restore", {"stamp": start, "dryRun": True}))
    timed(daemon, "restore", lambda: post("/restore", {"stamp": start}))
    daemon.write("Pending at the stop")
    started = time.perf_counter()
    daemon.stop()
    print(f"stop with a change pending {(time.perf_counter() - started) * 1000:.0f} ms")
    git(repo, "fsck", "--strict")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
