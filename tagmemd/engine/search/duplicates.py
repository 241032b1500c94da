"""Finds documents that say nearly the same as a text. It runs inside each write, so it looks at few."""

from tagmemd.engine.search.document import Reader
from tagmemd.engine.search.store import Probe
from tagmemd.engine.search.tokeniser import is_cjk, overlap, tokens
from tagmemd.engine.search.view import View

NEAR = 0.8
# Candidates come best first, so after one this far off the rest are not looked at.
_FAR = 0.3
_SAMPLE = 16
_RAREST = 8
_COMPARED = 5


def near_duplicates(body: str, view: View, read: Reader) -> dict[str, float]:
    own = tokens(body)
    # A single character is never rarer than the pairs that it stands in.
    telling = sorted(term for term in own if len(term) > 1 or not is_cjk(term)) or sorted(own)
    sample = telling[:: len(telling) // _SAMPLE + 1]
    view.survey(sample)
    known = sorted(filter(view.frequency, sample), key=view.frequency)
    if len(known) * 2 < len(sample):
        return {}
    # Where many documents are alike, the commoner terms would make each write slower as the library grows.
    rarest = [term for place, term in enumerate(known[:_RAREST]) if place < 2 or view.frequency(term) < 2000]
    probe = Probe(dict.fromkeys(rarest, 1.0))
    _, committed = view.committed(probe, _COMPARED, retired=False, count=False)
    return _compare(own, committed, read) | _compare(
        own, view.waiting(probe, retired=False)[:_COMPARED], read
    )


def _compare(own: frozenset[str], keys: list[str], read: Reader) -> dict[str, float]:
    found = {}
    for key in keys:
        document = read(key)
        similarity = overlap(own, tokens(document.body)) if document else _FAR
        if similarity >= NEAR:
            found[key] = similarity
        elif similarity < _FAR:
            break
    return found
