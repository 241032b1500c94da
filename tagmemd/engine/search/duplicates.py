"""Finds documents that say nearly the same as a text. It runs inside each write, so it looks at few."""

from tagmemd.engine.search.document import Reader
from tagmemd.engine.search.store import Probe
from tagmemd.engine.search.tokeniser import narrow, normal_form, overlap, terms, tokens
from tagmemd.engine.search.view import View

NEAR = 0.8
# Of the sample. With less in its raw text, a candidate is not worth tokenising.
_PLAUSIBLE = 0.65
_SAMPLE = 14
_RAREST = 5
_COMPARED = 3


def near_duplicates(body: str, view: View, read: Reader) -> dict[str, float]:
    own = terms(normal_form(body))
    # A single character is never rarer than the pairs that it stands in.
    telling = [term for term in own if len(term) > 1] or own
    sample = list(dict.fromkeys(telling[:: len(telling) // _SAMPLE + 1]))
    frequency = {term: view.committed_frequency(term) for term in sample}
    by_rarity = sorted(sample, key=frequency.__getitem__)
    # A stem's last letter may not be in the text: "proxi".
    needles = [term[: max(2, min(5, len(term) - 1))] for term in by_rarity[:_RAREST]]
    candidates = view.drafts_with(needles, _COMPARED)
    known = [term for term in by_rarity if frequency[term]]
    if len(known) * 2 >= len(sample):
        # Where many documents are alike, commoner terms would make each write slower as the library grows.
        rarest = [term for place, term in enumerate(known[:_RAREST]) if place < 2 or frequency[term] < 2000]
        candidates += view.committed(
            Probe(dict.fromkeys(rarest, 1.0)), _COMPARED, retired=False, count=False
        )[1]
    openings = [term[:3] for term in sample]
    found = {}
    for key in candidates:
        other = document.body if (document := read(key)) and not document.retired else ""
        shared = sum(map(narrow(other).casefold().__contains__, openings))
        if shared >= _PLAUSIBLE * len(sample) and (similarity := overlap(set(own), tokens(other))) >= NEAR:
            found[key] = similarity
    return found
