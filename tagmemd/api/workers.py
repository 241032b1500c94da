"""Runs a request's blocking work off the event loop.

`run_in_executor` chains two futures and takes its threads in turn, which adds a twentieth to a write.
"""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")
_Jobs = SimpleQueue[tuple[asyncio.Future[Any], Callable[[], object]]]
# Writers wait for each other on these threads, so there must be enough left over for readers.
_MOST = 64


class Workers:
    def __init__(self, after_reply: Callable[[], None]) -> None:
        """`after_reply` runs on the event loop while the client reads its answer. It must not block."""
        self._after_reply = after_reply
        self._room = asyncio.Semaphore(_MOST)
        # One queue for each idle thread. The one that worked last goes first.
        self._idle: list[_Jobs] = []

    async def run(self, work: Callable[[], Outcome]) -> Outcome:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Outcome] = loop.create_future()
        async with self._room:
            (self._idle.pop() if self._idle else self._hire()).put((future, work))
            outcome = await future
        loop.call_soon(self._after_reply)
        return outcome

    def _hire(self) -> _Jobs:
        jobs = _Jobs()
        threading.Thread(target=self._serve, args=[jobs], name="request", daemon=True).start()
        return jobs

    def _serve(self, jobs: _Jobs) -> None:
        while True:
            self._do(jobs, *jobs.get())

    def _do(self, jobs: _Jobs, future: asyncio.Future[Any], work: Callable[[], object]) -> None:
        """Apart from the loop, so that an idle thread holds on to no request."""
        settle: Callable[[Any], None] = future.set_result
        try:
            outcome = work()
        except BaseException as error:
            settle, outcome = future.set_exception, error
        self._idle.append(jobs)
        future.get_loop().call_soon_threadsafe(lambda: None if future.cancelled() else settle(outcome))
