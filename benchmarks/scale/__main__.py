"""Times every route, tool and command at several sizes, with history and the watcher on. Linux only.

    python -m benchmarks.scale DATASETS [--sizes N ...] [--parts NAME ...] [--only TEXT] [--keep FOLDER]

A figure is the first call, then p50 / p95 of the later ones. The parts `purge` and `sync` go through every snapshot
several times, which takes minutes, so they run only when named, or with `--parts all`.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.rig import Texts, once, print_table, resident_mb, summarise
from benchmarks.scale.bench import Bench, Case
from benchmarks.scale.building import build
from benchmarks.scale.cases import NOT_TIMED, PARTS
from tagmemd.agent.tools import _all_tools
from tagmemd.api.routing import all_routes
from tagmemd.cli.root import root
from tests.support.daemon import Daemon
from tests.support.library import QUIET_CONFIG

Figures = Iterator[tuple[str, str]]
# A case that has taken this long makes no further calls.
_SECONDS_A_CASE = 1.0
_IDLE_SECONDS = 10
_ON_REQUEST = ("purge", "sync")


def _commands(command: click.Command, name: str) -> Iterator[str]:
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield name
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")


def check_coverage() -> None:
    routes = (f"{route.method} {route.path}" for route in all_routes())
    existing = {*routes, *(tool.name for tool in _all_tools()), *_commands(root, "tagmemd")}
    named = {
        case.operation for cases in PARTS.values() for case in cases if case.operation
    } | NOT_TIMED.keys()
    if existing != named:
        sys.exit(f"Neither timed nor excused: {sorted(existing - named)}. Gone: {sorted(named - existing)}.")


def _timed(bench: Bench, case: Case) -> str:
    # A slow command is called once: its later calls are its route's.
    least = 1 if case.operation.startswith("tagmemd") else 2
    seconds: list[float] = []
    while len(seconds) < case.calls and (len(seconds) < least or sum(seconds) < _SECONDS_A_CASE):
        seconds.append(once(case.prepare(bench)))
    return f"{seconds[0] * 1000:.0f}" + (f"; {summarise(seconds[1:])}" if seconds[1:] else "")


def _idle(bench: Bench) -> Figures:
    def written() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in bench.folder.rglob("*")}

    time.sleep(8)
    files, cpu = written(), bench.cpu_seconds()
    time.sleep(_IDLE_SECONDS)
    yield "Idle: % of a core", f"{(bench.cpu_seconds() - cpu) / _IDLE_SECONDS * 100:.2f}"
    yield "Idle: files written", str(len(written().items() - files.items()))


def _run(bench: Bench, part: str, only: str) -> Figures:
    bench.start()
    bench.rest()
    if part == "idle":
        yield "Resident after a start, MB", f"{resident_mb(bench.daemon.process.pid):.0f}"
        yield from _idle(bench)
    for case in PARTS.get(part, ()):
        if only in case.name:
            yield case.name, _timed(bench, case)
    if bench.daemon.process.poll() is None:
        sizes = (resident_mb(bench.daemon.process.pid, measure) for measure in ("VmRSS", "VmHWM"))
        yield f"Resident after {part}, and peak, MB", "{:.0f}; {:.0f}".format(*sizes)
        bench.daemon.stop()


def _at_size(folder: Path, size: int, given: argparse.Namespace) -> Figures:
    # A kept library needs the false alarms that were marked in it.
    kept = folder / "state" / "config.toml"
    config = kept.read_text("utf-8") if kept.exists() else "quickNotes = true\n" + QUIET_CONFIG
    daemon, texts = Daemon(folder, config), Texts(given.datasets)
    daemon.env |= {"DSH_HOME": str(daemon.user_home / ".dsh"), "VISUAL": "sed -i '$ a More.'"}
    if not daemon.csv.exists():
        build(daemon, texts, size, given.cards, given.snapshots)
    try:
        for part in given.parts:
            yield from _run(Bench(daemon, texts), part, given.only)
    finally:
        daemon.close()


def main() -> None:
    parts = ["idle", *PARTS]
    usual = [part for part in parts if part not in _ON_REQUEST]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--cards", type=int, default=5_000)
    parser.add_argument("--snapshots", type=int, default=10_000)
    parser.add_argument("--parts", nargs="+", choices=["all", *parts], default=usual)
    parser.add_argument("--only", default="", help="only the cases whose name holds this text")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the libraries for the next run")
    given = parser.parse_args()
    given.parts = parts if "all" in given.parts else given.parts
    check_coverage()
    rows: dict[str, list[str]] = {}
    started = time.monotonic()
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            for name, figure in _at_size(Path(given.keep or scratch).resolve() / str(size), size, given):
                rows.setdefault(name, [name]).append(figure)
                print(f"{time.monotonic() - started:4.0f} s  {size:,} {name}: {figure}", file=sys.stderr)
    print(f"Load average {os.getloadavg()[0]:.1f}")
    print_table(["ms: first; p50 / p95", *(f"{size:,}" for size in given.sizes)], rows.values())
    print_table(["Not timed", "Why"], ((f"`{name}`", why) for name, why in NOT_TIMED.items()))


if __name__ == "__main__":
    main()
