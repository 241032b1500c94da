"""Finds the daemon, starts it if it is down, and calls its API. Never goes through a proxy."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tagmemd import paths
from tagmemd.errors import Refusal
from tagmemd.messages import say

API = "/tag-memory-api"
ALREADY_RUNNING_EXIT = 4
_START_SECONDS = 60
_STOP_SECONDS = 30


class Unreachable(Refusal):
    def __init__(self, text: str) -> None:
        super().__init__("UNREACHABLE", text)


class Address(NamedTuple):
    url: str
    token: str
    pid: int

    @property
    def port(self) -> int:
        return int(self.url.rstrip("/").rpartition(":")[2])


def address_file(home: Path) -> Path:
    return home / "daemon.json"


def read_address(home: Path) -> Address | None:
    try:
        stored = json.loads(address_file(home).read_bytes())
        address = Address(stored["url"], stored["token"], stored["pid"])
        # Another account's program may have a dead daemon's port by now, and must not be sent the token.
        if sys.platform == "win32":
            import _winapi

            _winapi.CloseHandle(_winapi.OpenProcess(_winapi.PROCESS_DUP_HANDLE, False, address.pid))
        else:
            os.kill(address.pid, 0)
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return address


def running(home: Path) -> Address | None:
    import socket

    if address := read_address(home):
        with socket.socket() as probe:
            probe.settimeout(2)
            if probe.connect_ex(("127.0.0.1", address.port)) == 0:
                return address
    return None


def own_command(*arguments: str, console: bool = False) -> list[str]:
    """Runs this tagmemd from any folder. On Windows it opens no console unless asked to."""
    python = Path(sys.executable)
    if not console and python.with_name("pythonw.exe").exists():
        python = python.with_name("pythonw.exe")
    return [str(python), "-P", "-m", "tagmemd", *arguments]


def start_daemon(home: Path) -> Address:
    import subprocess

    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    output = home / "last-start.txt"
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    with output.open("wb") as file:
        process = subprocess.Popen(
            own_command("serve"),
            cwd=home,
            env=os.environ | {"TAGMEMD_HOME": str(home), "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=file,
            start_new_session=True,
            creationflags=flags,
        )
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        if address := running(home):
            return address
        if process.poll() == ALREADY_RUNNING_EXIT:
            # Another client started one in the same moment, and that one may still be loading.
            deadline = min(deadline, time.monotonic() + 15)
        elif process.returncode is not None:
            break
        time.sleep(0.02)
    raise Unreachable(say("cli.start_failed", cause=output.read_text("utf-8", "replace").strip()[-1000:]))


def stop_daemon(home: Path) -> bool:
    """Returns once it has gone, and False if it was not running."""
    from filelock import FileLock, Timeout

    if (address := running(home)) is None:
        return False
    Client(address, _STOP_SECONDS).post("/stop")
    deadline = time.monotonic() + _STOP_SECONDS
    # A client may start the next daemon before we get to see the lock free.
    while (read_address(home) or address).pid == address.pid:
        with suppress(Timeout), FileLock(home / "daemon.lock", timeout=0.2, mode=0o600):
            break
        if time.monotonic() > deadline:
            raise Unreachable(say("cli.stop_timeout"))
    return True


class Client:
    def __init__(self, address: Address, timeout: float = 900) -> None:
        self.address = address
        self._timeout = timeout

    @classmethod
    def connect(cls, *, start: bool = True) -> "Client":
        home = paths.home()
        if address := running(home) or (start_daemon(home) if start else None):
            return cls(address)
        raise Unreachable(say("cli.not_running"))

    def get(self, path: str, **query: object) -> dict[str, Any]:
        return _accepted(self._send("GET", _with_query(path, query))[1])

    def post(self, path: str, body: object = None, headers: dict[str, str] | None = None) -> dict[str, Any]:
        return _accepted(self._send("POST", path, body or {}, headers)[1])

    def download(self, path: str, body: object = None, /, **query: object) -> bytes:
        is_file, data = self._send("GET" if body is None else "POST", _with_query(path, query), body)
        if not is_file:
            _accepted(data)
        return data

    def _send(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> tuple[bool, bytes]:
        """Whether the reply is a file, and its bytes."""
        import http.client

        connection = http.client.HTTPConnection("127.0.0.1", self.address.port, timeout=self._timeout)
        sent = {"Authorization": f"Bearer {self.address.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            connection.request(method, API + path, data, sent | (headers or {}))
            response = connection.getresponse()
            return response.getheader("Content-Disposition") is not None, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(say("cli.no_answer", url=self.address.url, cause=error)) from error
        finally:
            connection.close()


def _with_query(path: str, query: dict[str, object]) -> str:
    given = urlencode({key: value for key, value in query.items() if value is not None}, errors="replace")
    return f"{path}?{given}" if given else path


def _accepted(data: bytes) -> dict[str, Any]:
    try:
        reply: dict[str, Any] = json.loads(data)
    except ValueError as error:
        raise Unreachable(say("cli.not_ours")) from error
    if reply.get("ok") is False:
        details = {key: value for key, value in reply.items() if key not in ("ok", "code", "error")}
        raise Refusal(reply.get("code", "ERROR"), reply.get("error", ""), **details)
    return reply
