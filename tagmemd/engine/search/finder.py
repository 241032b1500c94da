"""Search over a library's entries."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

from tagmemd.engine.change import Change
from tagmemd.engine.entry import Entry
from tagmemd.engine.search.catalog import Catalog, Match
from tagmemd.engine.search.document import Document

if TYPE_CHECKING:
    from tagmemd.engine.library import Library


class Hit(NamedTuple):
    entry: Entry
    score: float


class Ranking(NamedTuple):
    total: int
    hits: list[Hit]


class Finder:
    def __init__(self, library: "Library") -> None:
        self._library = library
        self._catalog = Catalog(library.state / "index", keys=lambda: library.table.by_id, read=self._read)
        library.changed.connect(self._follow)

    def rank(
        self,
        query: str,
        limit: int,
        *,
        offset: int = 0,
        accept: Callable[[Entry], bool] | None = None,
        retired: bool = False,
        projects: Collection[str] = (),
    ) -> Ranking:
        by_id = self._library.table.by_id
        passes = (lambda key: accept(by_id[key])) if accept else None
        total, matches = self._catalog.rank(query, limit, offset=offset, accept=passes, retired=retired)
        return Ranking(total, self._hits(matches))

    def similar(self, content: str) -> list[Hit]:
        return self._hits(self._catalog.similar(content))

    def relevant(self, message: str, limit: int, *, projects: Collection[str] = ()) -> list[Hit]:
        return self._hits(self._catalog.relevant(message, limit))

    def rebuild(self) -> None:
        self._catalog.rebuild()

    def close(self) -> None:
        self._library.changed.disconnect(self._follow)
        self._catalog.close()

    def _follow(self, change: Change) -> None:
        self._catalog.touch(row.entry.id for row in change.rows)

    def _read(self, key: str) -> Document | None:
        table = self._library.table
        entry = table.by_id.get(key)
        return entry and Document(entry.content, entry.keywords, entry.id, not table.is_live(entry))

    def _hits(self, matches: list[Match]) -> list[Hit]:
        by_id = self._library.table.by_id
        return [Hit(by_id[key], score) for key, score in matches if key in by_id]
