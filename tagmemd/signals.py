"""How one part tells the others that something happened."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

Event = TypeVar("Event")
log = logging.getLogger(__name__)


class Signal(Generic[Event]):
    """Listeners run on the announcing thread, often inside a write, so they must return at once."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], object]] = []

    def connect(self, listener: Callable[[Event], object]) -> None:
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[[Event], object]) -> None:
        self._listeners.remove(listener)

    def announce(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                # The change is already on disk: a listener's fault must not report it as failed.
                log.exception("a listener failed")
