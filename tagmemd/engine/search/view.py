"""All documents as one search sees them: the last commit, and the changes that are not in it yet."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import chain, compress, repeat
from operator import contains

from tagmemd.engine.search.document import Document, Reader, indexed_terms, without_secrets
from tagmemd.engine.search.store import Probe, Snapshot
from tagmemd.engine.search.tokeniser import is_cjk, narrow

# With more changes waiting than this, a search does not tokenise them. It looks through their raw text.
MOST_DRAFTS = 1000
_MOST_SWEPT_TERMS = 12


class Draft:
    """A key whose document changed since the last commit. An import makes very many, so each is lazy."""

    __slots__ = ("_held", "_key", "_read", "_terms", "_text", "overtaken")

    def __init__(self, key: str, read: Reader) -> None:
        self._key = key
        self._read = read
        self._held: bool | None = None
        self._terms: frozenset[str] | None = None
        self._text: str | None = None
        # An earlier version reached the index after this draft was made.
        self.overtaken = False

    def document(self) -> Document | None:
        return self._read(self._key)

    def replaces(self, snapshot: Snapshot) -> bool:
        if self._held is None:
            self._held = snapshot.size > 0 and snapshot.holds(self._key)
        return self._held or self.overtaken

    def terms(self) -> frozenset[str]:
        if self._terms is None:
            document = self.document()
            self._terms = frozenset(indexed_terms(document) if document else ())
        return self._terms

    def text(self) -> str:
        if self._text is None:
            document = self.document()
            self._text = narrow(without_secrets("\n".join(document[:3]))).lower() if document else ""
        return self._text


class View:
    def __init__(
        self, snapshot: Snapshot, drafts: Mapping[str, Draft], turn: AbstractContextManager[object]
    ) -> None:
        self._snapshot = snapshot
        self._drafts = drafts
        self._turn = turn
        self._replaced = [key for key, draft in drafts.items() if draft.replaces(snapshot)]
        self._holders: dict[str, list[str]] = {}
        self._frequencies: dict[str, int] = {}
        self.size = max(1, snapshot.size + len(drafts) - len(self._replaced))

    def survey(self, terms: Collection[str]) -> None:
        """Count the documents that hold each term. Do so before asking anything else about it."""
        holders = self._holders
        wanted = {term for term in terms if term not in holders}
        holders.update((term, []) for term in wanted)
        if len(self._drafts) > MOST_DRAFTS:
            self._sweep([term for term in terms if term in wanted][:_MOST_SWEPT_TERMS])
        else:
            for key, draft in self._drafts.items():
                for term in wanted & draft.terms():
                    holders[term].append(key)
        for term in wanted:
            self._frequencies[term] = min(self.size, self._snapshot.frequency(term) + len(holders[term]))

    def frequency(self, term: str) -> int:
        return self._frequencies.get(term, 0)

    def rarity(self, term: str) -> float:
        frequency = self.frequency(term)
        return math.log(1 + (self.size - frequency + 0.5) / (frequency + 0.5))

    def _sweep(self, terms: Iterable[str]) -> None:
        with self._turn:
            texts = [draft.text() for draft in self._drafts.values()]
            for term in terms:
                # The stem of "proxy" is "proxi".
                needle = term.removesuffix("i") if len(term) > 3 and not is_cjk(term) else term
                self._holders[term] = list(compress(self._drafts, map(contains, texts, repeat(needle))))

    def committed_frequency(self, term: str) -> int:
        return self._snapshot.frequency(term)

    def drafts_with(self, needles: Iterable[str], limit: int) -> list[str]:
        """The drafts whose raw text holds most of these. It tokenises nothing."""
        texts = [draft.text() for draft in self._drafts.values()]
        holders = (compress(self._drafts, map(contains, texts, repeat(needle))) for needle in needles)
        return [key for key, _ in Counter(chain.from_iterable(holders)).most_common(limit)]

    def completions(self, prefix: str, limit: int) -> list[str]:
        found = self._snapshot.completions(prefix, limit)
        if len(self._drafts) <= MOST_DRAFTS:
            for draft in self._drafts.values():
                if prefix in draft.text():
                    found += sorted(term for term in draft.terms() if term.startswith(prefix))
        found = list(dict.fromkeys(found))[:limit]
        self.survey(found)
        return found

    def committed(
        self, probe: Probe, limit: int, *, retired: bool, count: bool = True
    ) -> tuple[int, list[str]]:
        return self._snapshot.search(probe, limit, retired=retired, without=self._replaced, count=count)

    def waiting(self, probe: Probe, *, retired: bool) -> list[str]:
        """The drafts that match, roughly the best first."""
        holders = self._holders
        strays = Counter(chain.from_iterable(holders[term] for term in probe.strays))
        weights = {key: 0.0 for key, shared in strays.items() if shared >= probe.quorum}
        for term in probe.leads:
            weights.update(dict.fromkeys(holders[term], 0.0))
        for term, boost in chain(probe.leads.items(), probe.strays.items()):
            weight = boost * self.rarity(term)
            for key in holders[term]:
                if key in weights:
                    weights[key] += weight
        ordered = sorted(weights, key=weights.__getitem__, reverse=True)
        return [key for key in ordered if retired or not self._is_retired(key)]

    def _is_retired(self, key: str) -> bool:
        document = self._drafts[key].document()
        return document is None or document.retired
