"""The entries in the order in which a briefing takes them, so that none has to read the whole library."""

import heapq
import threading
from bisect import insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from weakref import WeakKeyDictionary

from tagmemd.engine.entry import BURIED, EXTERNAL, PINNED, VERBATIM, Entry
from tagmemd.engine.notes import importance_of
from tagmemd.engine.table import RETIRED, Table


def secrecy(entry: Entry) -> str:
    """Why an entry's text is never sent unasked, in any project; blank if it may be."""
    if entry.source == EXTERNAL:
        return "external"
    if entry.kind == VERBATIM:
        return "verbatim"
    return "buried" if entry.distance == BURIED else ""


class Shelves:
    """Positions in a table, oldest first. A table is only appended to, so a write adds one position."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._count = 0
        self._shelves: dict[Hashable, list[int]] = defaultdict(list)

    def catch_up(self) -> None:
        arrived = range(self._count, len(self._entries))
        in_order = not self._count
        self._count = arrived.stop
        for position in sorted(arrived, key=self._age):
            entry = self._entries[position]
            if entry.status in RETIRED:
                continue
            keys: tuple[Hashable, ...] = ("all",)
            if entry.distance == PINNED:
                keys = ("pinned",)
            elif not secrecy(entry):
                keys = ("all", (entry.project.casefold(), importance_of(entry)))
            for key in keys:
                if in_order:
                    self._shelves[key].append(position)
                else:
                    insort(self._shelves[key], position, key=self._age)

    def size(self) -> int:
        return len(self._shelves["all"]) + len(self._shelves["pinned"])

    def pinned(self) -> Iterator[Entry]:
        return self._newest(["pinned"])

    def unpinned(self) -> Iterator[Entry]:
        return self._newest(["all"])

    def readable(self, projects: Iterable[str], level: str) -> Iterator[Entry]:
        """The unpinned entries of these projects whose text may be sent."""
        return self._newest([(project, level) for project in projects])

    def _newest(self, keys: list[Hashable]) -> Iterator[Entry]:
        shelves = [reversed(self._shelves.get(key, [])) for key in keys]
        return map(self._entries.__getitem__, heapq.merge(*shelves, key=self._age, reverse=True))

    def _age(self, position: int) -> tuple[str, int]:
        # The id holds the day of writing, which the date need not be. Imported ids hold none.
        entry = self._entries[position]
        return entry.id[2:10] if entry.id.startswith("M-") else entry.date.replace("-", ""), position


_kept: WeakKeyDictionary[Table, Shelves] = WeakKeyDictionary()
_lock = threading.Lock()


def shelves_of(table: Table) -> Shelves:
    """They may still hold superseded entries."""
    with _lock:
        shelves = _kept.get(table) or _kept.setdefault(table, Shelves(table.entries))
        shelves.catch_up()
    return shelves
