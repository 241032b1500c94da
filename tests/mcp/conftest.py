import json
import queue
import subprocess
import sys
import threading

import pytest

from tests.support.daemon import Daemon


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("mcp"))
    yield daemon.start()
    daemon.close()


class Bridge:
    """`tagmemd mcp`, driven line by line."""

    def __init__(self, daemon, *arguments, cwd=None):
        command = [sys.executable, "-m", "tagmemd", "mcp", *arguments]
        self.process = subprocess.Popen(
            command,
            env=daemon.env,
            cwd=cwd or daemon.user_home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._lines = queue.Queue()
        self._reader = threading.Thread(
            target=lambda: list(map(self._lines.put, self.process.stdout)), daemon=True
        )
        self._reader.start()

    def send_bytes(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def receive(self):
        return json.loads(self._lines.get(timeout=90))

    def last_words(self):
        """Ends the input, and returns all that was not received yet."""
        self.process.stdin.close()
        self._reader.join(90)
        return list(self._lines.queue)

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        return self.receive()

    def shake_hands(self, **capabilities):
        self.ask(
            "initialize",
            protocolVersion="2025-06-18",
            capabilities=capabilities,
            clientInfo={"name": "编辑器"},
        )
        self.send(method="notifications/initialized")
        return self


@pytest.fixture
def bridge():
    started = []

    def start(*arguments, **options):
        started.append(Bridge(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
