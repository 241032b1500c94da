"""Where long work has got to. A client names its request with `X-Progress: <key>` and polls `GET /progress`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tagmemd.errors import Refusal
from tagmemd.messages import say


class Progress:
    def __init__(self) -> None:
        self._request = threading.local()
        self._latest: dict[str, tuple[str, int, int]] = {}
        self._closed = False

    @contextmanager
    def following(self, key: str) -> Iterator[None]:
        self._request.key = key
        try:
            yield
        finally:
            self._latest.pop(key, None)

    def report(self, step: str, done: int, total: int) -> None:
        """Called on the request's own thread. At shutdown it raises, which ends the work."""
        if self._closed:
            raise Refusal("STOPPING", say("api.stopping"))
        if key := getattr(self._request, "key", ""):
            self._latest[key] = step, done, total

    def latest(self, key: str) -> tuple[str, int, int] | None:
        return self._latest.get(key)

    def close(self) -> None:
        self._closed = True
