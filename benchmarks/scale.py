"""Times the daemon at several sizes, with history and the watcher on.

python -m benchmarks.scale DATASETS [SIZE ...]
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rig import (
    Connection,
    Texts,
    filled_daemon,
    measure,
    once,
    print_table,
    resident_mb,
    summarise,
)
from tagmemd.client import API
from tagmemd.watch.notice_block import BEGIN
from tests.support.daemon import Daemon
from tests.support.library import FIELDS

Figures = Iterator[tuple[str, object]]
FILTER = {"project": "order-service", "depth": ["语义", "程序"]}


def until(check) -> None:
    deadline = time.monotonic() + 30
    while not check():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.005)


def restart(daemon: Daemon) -> Figures:
    stops, starts = [], []
    for _ in range(3):
        stops.append(once(daemon.stop))
        starts.append(once(lambda: daemon.start().recall("err000007")))
    yield "Stop", summarise(stops)
    yield "Restart to first answer", summarise(starts)
    time.sleep(6)


def tools(daemon: Daemon, texts: Texts, size: int) -> Figures:
    client = Connection.to(daemon)
    ids = []

    def write(text: str) -> None:
        ids.append(client.tool("memory_write", content=text, **FIELDS)["data"]["id"])

    def recall(query: str, **more: object) -> None:
        client.tool("memory_recall", query=query, limit=10, **more)

    def context(message: str, **more: object) -> None:
        client.post("/context", {"session": {"cwd": "/code/order-service"}, "message": message, **more})

    def write_and_find(number: int) -> None:
        write(texts.memory(number))
        assert client.tool("memory_recall", query=f"err{number:06}")["data"]["hits"][0]["id"] == ids[-1]

    yield "`memory_write`", measure(write, [texts.memory(size + n) for n in range(500)])
    yield "`memory_recall`", measure(recall, texts.questions(500))
    yield "Write, then find it", measure(write_and_find, range(size + 500, size + 600))
    yield (
        "`memory_recall` with a filter",
        measure(lambda query: recall(query, filter=FILTER), texts.questions(100)),
    )
    yield "`memory_recall`, filter alone", measure(lambda _: recall("", filter=FILTER), range(10))
    yield "`POST /context`, opening", measure(context, texts.questions(100))
    yield (
        "`POST /context`, later message",
        measure(lambda text: context(text, seen=ids[:20]), texts.questions(100)),
    )
    yield (
        "`memory_supersede`",
        measure(lambda key: client.tool("memory_supersede", id=key, reason="new"), ids[:50]),
    )
    yield "`memory_mark_used`", measure(lambda key: client.tool("memory_mark_used", id=key), ids[50:100])
    yield (
        "`memory_archive`",
        measure(lambda key: client.tool("memory_archive", items=[key], force=True), ids[100:103]),
    )
    yield "`memory_review`", measure(lambda _: client.tool("memory_review"), range(3))
    yield "`memory_export`", measure(lambda _: client.tool("memory_export"), range(3))


def endpoints(daemon: Daemon) -> Figures:
    client = Connection.to(daemon)
    for name, path, query in [
        ("`GET /entries`, newest", "/entries", {"sort": "id_desc"}),
        ("`GET /entries`, filtered by date", "/entries", {"sort": "time_desc", "cond": json.dumps(FILTER)}),
        ("`GET /entries`, substring", "/entries", {"q": "err0001"}),
        *(
            (f"`GET {path}`", path, {})
            for path in ("/facets", "/overview", "/status", "/dict", "/backup", "/history")
        ),
    ]:
        yield name, measure(lambda _, path=path, query=query: client.get(path, **query), range(5))
    yield "`POST /export`", measure(lambda _: client.send("POST", f"{API}/export", {}), range(3))


def commands(daemon: Daemon, texts: Texts) -> Figures:
    yield "`tagmemd recall`", measure(lambda query: daemon.cli("recall", query), texts.questions(20))
    yield "`tagmemd write`", measure(lambda n: daemon.cli("write", f"typed {n}"), range(10))
    for name in ("list", "status", "log"):
        yield f"`tagmemd {name}`", measure(daemon.cli, [name] * 5)


def files(daemon: Daemon) -> Figures:
    client, edits, heals, commits = Connection.to(daemon), [], [], []
    note = daemon.user_home / ".agents" / "coder" / "MEMORY.md"
    note.parent.mkdir(parents=True)
    for number in range(3):
        time.sleep(3)
        daemon.csv.write_bytes(
            daemon.csv.read_bytes().replace(b" err00001%d" % number, b" edited%dx" % number)
        )
        edits.append(
            once(
                lambda n=number: until(
                    lambda: client.get("/entries", q=f"edited{n}x", sort="relevance")["total"]
                )
            )
        )
        note.write_bytes(b"mine\n")
        heals.append(once(lambda: until(lambda: BEGIN.encode() in note.read_bytes())))
        time.sleep(3)
        newest = client.get("/history", limit=1)["snapshots"]
        daemon.write(f"for the history {number}")
        commits.append(
            once(lambda was=newest: until(lambda: client.get("/history", limit=1)["snapshots"] != was))
        )
    yield "Saved edit to searchable", summarise(edits)
    yield "Deleted notice to healed", summarise(heals)
    yield "Write to commit", summarise(commits)


def idle(daemon: Daemon, seconds: int = 20) -> Figures:
    def used() -> tuple[int, dict[Path, int]]:
        threads = Path(f"/proc/{daemon.process.pid}/task").iterdir()
        nanoseconds = sum(int((thread / "schedstat").read_text("ascii").split()[0]) for thread in threads)
        return nanoseconds, {path: path.stat().st_mtime_ns for path in daemon.home.parent.rglob("*")}

    time.sleep(8)
    before = used()
    time.sleep(seconds)
    after = used()
    yield "Idle: % of a core", f"{(after[0] - before[0]) / seconds / 1e7:.2f}"
    yield "Idle: files written", len(after[1].items() - before[1].items())
    yield "Resident after all of this, MB", f"{resident_mb(daemon.process.pid):.0f}"
    yield "Peak resident, MB", f"{resident_mb(daemon.process.pid, 'VmHWM'):.0f}"


def run(datasets: Path, size: int) -> Figures:
    texts = Texts(datasets)
    with filled_daemon(texts.entries(size)) as daemon:
        yield from restart(daemon)
        yield "Resident after start, MB", f"{resident_mb(daemon.process.pid):.0f}"
        yield from tools(daemon, texts, size)
        yield from endpoints(daemon)
        yield from commands(daemon, texts)
        yield from files(daemon)
        yield from idle(daemon)


def main(datasets: str, *sizes: str) -> None:
    chosen = [int(size) for size in sizes] or [1_000, 10_000, 100_000]
    rows: dict[str, list[object]] = {}
    for size in chosen:
        for name, figure in run(Path(datasets), size):
            rows.setdefault(name, [name]).append(figure)
            print(f"{size:,} {name}: {figure}", file=sys.stderr)
    print(f"Load average {os.getloadavg()[0]:.1f}")
    print_table(["p50 / p95 in ms", *(f"{size:,}" for size in chosen)], rows.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
