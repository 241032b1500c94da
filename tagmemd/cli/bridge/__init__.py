"""`tagmemd mcp`: passes MCP messages between standard input and output and the daemon."""

import json
import os
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urlencode

from tagmemd import paths
from tagmemd.cli.bridge.link import Link
from tagmemd.errors import Refusal
from tagmemd.messages import say, use_saved_language

_CALLS_AT_ONCE = 16
# For the answers still owed when the input ends, as it does in `echo ... | tagmemd mcp`.
_FAREWELL_SECONDS = 10
_INTERNAL_ERROR = -32603


class _Call:
    """One line from the client. The daemon says what is wrong with a malformed one."""

    def __init__(self, line: bytes) -> None:
        self.line = line
        self.is_cancelled = False
        document = None
        with suppress(ValueError, RecursionError):
            document = json.loads(line)
        messages = document if isinstance(document, list) else [document]
        # The messages that are owed an answer.
        self.requests = [
            each for each in messages if isinstance(each, dict) and {"method", "id"} <= each.keys()
        ]
        # Unless it is a batch.
        self.message: dict[str, Any] = document if isinstance(document, dict) else {}


class _Bridge:
    def __init__(self, cwd: str, agent: str) -> None:
        self._home = paths.home()
        use_saved_language(self._home)
        self._target = "/mcp?" + urlencode({"cwd": cwd, "agent": agent}, errors="replace")
        self._session = ""
        self._thread = threading.local()
        self._output = threading.Lock()
        self._calls = ThreadPoolExecutor(_CALLS_AT_ONCE)
        # The handshake, notifications and the client's answers keep their order, and never queue behind calls.
        self._in_order = ThreadPoolExecutor(1)
        self._last_in_order: Future[None] | None = None
        self.unfinished: dict[Future[None], _Call] = {}

    def take(self, call: _Call) -> None:
        method = call.message.get("method")
        # Neither of these should wake a daemon that the user has stopped.
        if method == "ping" and call.requests:
            self._reply(call.message, result={})
            return
        if method == "notifications/cancelled":
            self._cancel(call.message.get("params"))
            return
        if method == "initialize" or not call.requests:
            job = self._last_in_order = self._in_order.submit(self._pass_on, call, None)
        else:
            job = self._calls.submit(self._pass_on, call, self._last_in_order)
        self.unfinished[job] = call
        job.add_done_callback(self.unfinished.pop)

    def _cancel(self, params: object) -> None:
        """A call that is still waiting is dropped. One that the daemon has is finished, but not answered."""
        for call in self.unfinished.copy().values():
            if call.requests and isinstance(params, dict) and "requestId" in params:
                call.is_cancelled |= call.message.get("id") == params["requestId"]

    def _pass_on(self, call: _Call, after: Future[None] | None) -> None:
        if after:
            after.exception()
        # A tool may have run before the daemon went away, so only the model can decide to call it again.
        repeatable = all(request["method"] != "tools/call" for request in call.requests)
        for _ in range(2 if repeatable else 1):
            if call.is_cancelled:
                return
            try:
                self._exchange(call)
                return
            except ConnectionError:
                text = say("mcp.interrupted")
            except Refusal as refusal:
                text = refusal.text
                break
            except (OSError, ValueError) as error:
                text = say("mcp.no_answer", cause=error)
                break
        for request in () if call.is_cancelled else call.requests:
            self._reply(request, error={"code": _INTERNAL_ERROR, "message": text})

    def _exchange(self, call: _Call) -> None:
        if not hasattr(self._thread, "link"):
            self._thread.link = Link(self._home, self._target)
        link: Link = self._thread.link
        last = b""
        for last in link.post(call.line, self._session):
            if last.startswith(b'{"ok":false'):
                raise Refusal("REFUSED", json.loads(last)["error"])
            if not last.lstrip(b"[").startswith(b'{"jsonrpc"'):
                raise Refusal("UNREACHABLE", say("cli.not_ours"))
            self._session = link.headers.get("mcp-session-id", self._session)
            # The daemon asks for the roots only once, so its question goes through in any case.
            if not call.is_cancelled or _is_question(last):
                self._write(last)
        is_stream = "content-length" not in link.headers
        if call.requests and is_stream and (not last or _is_question(last)):
            raise ConnectionResetError

    def _reply(self, request: dict[str, Any], **outcome: object) -> None:
        self._write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}).encode())

    def _write(self, message: bytes) -> None:
        with self._output:
            try:
                sys.stdout.buffer.write(message + b"\n")
                sys.stdout.buffer.flush()
            except OSError:
                os._exit(0)


def _is_question(message: bytes) -> bool:
    return "method" in json.loads(message)


def run_bridge(cwd: str = "", agent: str = "") -> NoReturn:
    with suppress(OSError):
        cwd = cwd or os.getcwd()
    bridge = _Bridge(cwd, agent)
    with suppress(KeyboardInterrupt):
        for line in sys.stdin.buffer:
            # PowerShell puts a BOM before what it pipes.
            if message := line.removeprefix(b"\xef\xbb\xbf").strip():
                bridge.take(_Call(message))
        wait(list(bridge.unfinished), _FAREWELL_SECONDS)
    # A normal exit would wait for a thread that a hung daemon holds.
    os._exit(0)
