"""Finds documents that say nearly the same as a text. It runs inside each write, so it looks at few."""

from tagmemd.engine.search.document import Reader, passage
from tagmemd.engine.search.store import Probe
from tagmemd.engine.search.tokeniser import is_cjk, overlap, terms, tokens
from tagmemd.engine.search.view import View

NEAR = 0.8
_SAMPLE = 24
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
    found = {}
    for key in committed + view.waiting(probe, retired=False)[:_COMPARED]:
        if document := read(key):
            form, start, end, _ = passage(document)
            if (similarity := overlap(own, set(terms(form[start:end])))) >= NEAR:
                found[key] = similarity
    return found
