"""What a round costs between two real daemons: python -m benchmarks.sync [ENTRIES]"""

import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tagmemd.engine import founding
from tagmemd.engine.entry import Entry
from tagmemd.engine.layout import CSV
from tagmemd.engine.sheet import Form
from tests.compaction.repos import Story, disk_use, git
from tests.support.daemon import Daemon
from tests.sync import servers

ROUNDS = 5


def fill(daemon: Daemon, count: int) -> None:
    texts = (row.decode().split(",")[1] for row in Story(daemon.user_home / "story", count).rows)
    sample = Entry(
        date="2026-01-01", context="测试环境", reason="基准测试", status="生效", source="推断", kind="记忆"
    )
    entries = (sample._replace(id=f"M-20260101-{at:03}", content=text) for at, text in enumerate(texts))
    for name, data in (founding.starter_files() | {CSV: Form().render(entries)}).items():
        (daemon.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (daemon.data_dir / name).write_bytes(data)


def measure(kind: str, folder: Path, count: int, stack: ExitStack) -> None:
    remote, pushed = folder / "remote.git", []
    git(folder, "init", "--bare", "-b", "main", remote)
    choice = {"url": str(remote), "apply": True}
    if kind == "https":
        web = stack.enter_context(servers.https(folder))
        web.before_reply = lambda method, path, size: path.endswith("receive-pack") and pushed.append(size)
        os.environ |= web.environment
        choice |= {"url": f"{web.url}/remote.git", "token": servers.TOKEN}
    elif kind == "ssh":
        start, environment = stack.enter_context(servers.sshd(folder))
        os.environ |= environment
        choice["url"] = f"{start}{remote}"
    a, b = Daemon(folder / "a"), Daemon(folder / "b")
    fill(a, count)
    seconds = defaultdict(list)

    def timed(name: str, daemon: Daemon, path: str = "/sync", body: object = None) -> None:
        started = time.perf_counter()
        reply = daemon.post(path, body)
        seconds[name].append(time.perf_counter() - started)
        assert reply["ok"], reply

    for name, daemon in (("first push", a), ("first fetch", b)):
        stack.callback(daemon.start().close)
        timed(name, daemon, "/sync/remote", choice)
    timed("receive", a)
    before = disk_use(remote)
    for number in range(ROUNDS):
        a.write(f"Sent in round {number}")
        timed("send", a)
        timed("receive", b)
        timed("nothing to do", b)
    growth = (disk_use(remote) - before) // ROUNDS
    sizes = (
        f"the remote grew {growth} bytes a push"
        if kind == "folder"
        else f"{pushed[-1]} bytes pushed"
        if pushed
        else ""
    )
    for number in range(ROUNDS):
        a.write(f"Written on one side {number}")
        timed("send", a)
        b.write(f"Written on the other side {number}")
        timed("merge and send", b)
        timed("receive", a)
    a.write("Arrives among writes")
    timed("send", a)
    waits: list[float] = []
    with ThreadPoolExecutor() as pool:
        running = pool.submit(timed, "merge under writes", b)
        while not running.done():
            started = time.perf_counter()
            b.write(f"Written during a round {len(waits)}")
            waits.append(time.perf_counter() - started)
            time.sleep(0.05)
        running.result()
    print(f"{kind}, {count} entries: {sizes}")
    for name, values in seconds.items():
        print(f"  {name:20}{statistics.median(values):6.2f} s")
    print(
        f"  a write meanwhile   {statistics.median(waits) * 1000:6.0f} ms, at most {max(waits) * 1000:.0f} ms"
    )


def main(count: int = 10_000) -> None:
    for kind in ("folder", "ssh", "https"):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            measure(kind, Path(scratch), count, stack)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
