"""What MCP costs: the bridge's start-up and memory, and each call beside the same one over the plain API.

python -m benchmarks.bridge DATASETS [--entries N]
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.rig import Connection, Texts, filled_daemon, once, print_table, resident_mb, summarise
from tests.support.daemon import Daemon
from tests.support.library import FIELDS

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "coder", "version": "1"},
}
_CWD = "/code/order-service"


def _request(method: str, params: object) -> dict[str, object]:
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


class Stdio:
    def __init__(self, daemon: Daemon, *options: str) -> None:
        command = [sys.executable, "-P", "-m", "tagmemd", "mcp", *options]
        self.process = subprocess.Popen(
            command, env=daemon.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.ask("initialize", _HELLO)

    def ask(self, method: str, params: object) -> Any:
        self.process.stdin.write(json.dumps(_request(method, params)).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())["result"]

    def cpu_ms(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text("ascii").split()[0]) for thread in threads) / 1e6


def _over_http(daemon: Daemon) -> Callable[[str, object], Any]:
    connection = Connection.to(daemon)
    headers = connection.send("POST", "/mcp", _request("initialize", _HELLO))[0]
    connection.headers["Mcp-Session-Id"] = headers["Mcp-Session-Id"]
    return lambda method, params: json.loads(
        connection.send("POST", f"/mcp?cwd={_CWD}", _request(method, params))[1]
    )["result"]


def _call(ask: Callable[[str, object], Any], name: str, /, **arguments: object) -> None:
    if (result := ask("tools/call", {"name": name, "arguments": arguments}))["isError"]:
        raise RuntimeError(result)


def start_up(daemon: Daemon) -> None:
    started: list[Stdio] = []

    def first_answer() -> None:
        started.append(Stdio(daemon))
        _call(started[-1].ask, "memory_recall", query="err000001")

    timing = summarise([once(first_answer) for _ in range(20)])
    sizes = [resident_mb(bridge.process.pid) for bridge in started[:3]]
    rows = [
        ("Start to first recall, ms (p50 / p95)", timing),
        ("The bridge's CPU time for that, ms", f"{min(bridge.cpu_ms() for bridge in started):.0f}"),
        ("One bridge, MB", f"{max(sizes):.1f}"),
        ("The daemon and three bridges, MB", f"{resident_mb(daemon.address.pid) + sum(sizes):.0f}"),
    ]
    print_table(["Bridge", ""], rows)
    for bridge in started:
        bridge.process.communicate()


def calls(daemon: Daemon, texts: Texts, first_number: int) -> None:
    bridge = Stdio(daemon, "--cwd", _CWD)
    ways = {
        "Plain API": Connection.to(daemon).tool,
        "MCP over HTTP": partial(_call, _over_http(daemon)),
        "MCP over stdio": partial(_call, bridge.ask),
    }
    writes, recalls = ({name: [] for name in ways} for _ in range(2))
    numbers = iter(range(first_number, 10**6))
    # The ways take turns, so that a busy moment slows them alike.
    for _ in range(300):
        for name, call in ways.items():
            writes[name].append(
                once(partial(call, "memory_write", content=texts.memory(next(numbers)), **FIELDS))
            )
    for name, question in zip([*ways] * 300, texts.questions(900), strict=True):
        recalls[name].append(once(partial(ways[name], "memory_recall", query=question, limit=10)))
    print_table(
        ["ms (p50 / p95)", "Write", "Recall"],
        [(name, summarise(writes[name]), summarise(recalls[name])) for name in ways],
    )
    bridge.process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--entries", type=int, default=10_000)
    given = parser.parse_args()
    texts = Texts(given.datasets)
    with filled_daemon(texts.entries(given.entries)) as daemon:
        start_up(daemon)
        calls(daemon, texts, given.entries)


if __name__ == "__main__":
    main()
