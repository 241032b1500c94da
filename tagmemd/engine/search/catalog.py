"""Ranked search over keyed documents."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from tagmemd.engine.search.document import Document
from tagmemd.engine.search.tokeniser import overlap, tokens


class Match(NamedTuple):
    key: str
    score: float


class Catalog:
    def __init__(
        self,
        folder: Path,
        *,
        keys: Callable[[], Iterable[str]],
        read: Callable[[str], Document | None],
        version: str = "",
    ) -> None:
        self._keys, self._read = keys, read
        self._terms: dict[str, frozenset[str]] = {}

    def touch(self, keys: Iterable[str], version: str = "") -> None:
        for key in keys:
            self._terms.pop(key, None)

    def rank(
        self,
        query: str,
        limit: int,
        *,
        offset: int = 0,
        accept: Callable[[str], bool] | None = None,
        retired: bool = False,
        prefer: Callable[[str], float] | None = None,
    ) -> tuple[int, list[Match]]:
        """How many documents match, and one page of them. `prefer` gives a factor near 1 for near-ties."""
        wanted, matches = tokens(query), []
        for key in list(self._keys()):
            document = self._read(key)
            if document and (retired or not document.retired) and (not accept or accept(key)):
                if key not in self._terms:
                    self._terms[key] = tokens(" ".join(document[:3]))
                if shared := len(wanted & self._terms[key]):
                    matches.append(Match(key, shared / len(wanted) * (prefer(key) if prefer else 1)))
        matches.sort(key=lambda match: -match.score)
        return len(matches), matches[offset : offset + limit]

    def relevant(
        self,
        message: str,
        limit: int,
        *,
        accept: Callable[[str], bool] | None = None,
        prefer: Callable[[str], float] | None = None,
    ) -> list[Match]:
        return [m for m in self.rank(message, limit, accept=accept, prefer=prefer)[1] if m.score > 0.3]

    def similar(self, body: str) -> list[Match]:
        documents = ((match.key, self._read(match.key)) for match in self.rank(body, 5)[1])
        scored = (Match(key, overlap(tokens(body), tokens(found.body))) for key, found in documents if found)
        return [match for match in scored if match.score >= 0.8]

    def rebuild(self) -> None:
        self._terms.clear()

    def close(self) -> None:
        self._terms.clear()
