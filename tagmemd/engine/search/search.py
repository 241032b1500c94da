"""One search: the index proposes documents, and the best few dozen are scored closely."""

import heapq
import sys
from collections.abc import Callable, Iterable

from tagmemd.engine.search import scoring
from tagmemd.engine.search.document import Passage, Reader, passage
from tagmemd.engine.search.query import Query
from tagmemd.engine.search.view import View

Neighbours = Callable[[str], Iterable[str]]

# It does not grow with the page, or one page would repeat what another has shown.
_WINDOW = 24
_LEADERS = 3


class Search:
    """`passages` are the documents to be scored, and `rest` follows them in the index's order."""

    def __init__(
        self,
        query: Query,
        view: View,
        read: Reader,
        *,
        depth: int,
        accept: Callable[[str], bool] | None,
        retired: bool,
    ) -> None:
        self._query = query
        self._read = read
        self._accept = accept
        self._retired = retired
        waiting = view.waiting(query.probe, retired=retired)
        limit = sys.maxsize if accept else max(depth, _WINDOW)
        self.total, committed = view.committed(query.probe, limit, retired=retired)
        if accept:
            waiting, committed = list(filter(accept, waiting)), list(filter(accept, committed))
            self.total = len(committed)
        self.total += len(waiting)
        self.rest = waiting[_WINDOW:] + committed[_WINDOW:]
        self.passages: dict[str, Passage] = {
            key: passage(document)
            for key in committed[:_WINDOW] + waiting[:_WINDOW]
            if (document := read(key))
        }

    def admit(self, key: str, *, unmatched: bool = False) -> bool:
        """Score one more document, if the search may show it. Unless `unmatched`, it must match too."""
        if key in self.passages:
            return True
        document = self._read(key)
        if (
            not document
            or (document.retired and not self._retired)
            or (self._accept and not self._accept(key))
        ):
            return False
        found = passage(document)
        if not self._query.matches(found.form):
            if not unmatched:
                return False
            self.total += 1
        self.passages[key] = found
        return True

    def scores(self, neighbours: Neighbours | None) -> dict[str, float]:
        average = sum(found.size for found in self.passages.values()) / (len(self.passages) or 1) or 1
        own = {key: scoring.score(self._query, found, average) for key, found in self.passages.items()}
        if not neighbours:
            return own
        for leader in heapq.nlargest(_LEADERS, own, key=own.__getitem__):
            for key in neighbours(leader):
                if key not in own and self.admit(key):
                    own[key] = scoring.score(self._query, self.passages[key], average)
        return scoring.with_neighbours(own, neighbours)
