"""Finds documents that say nearly the same as a text. It runs inside each write, so it looks at few."""

import math

from tagmemd.engine.search.store import Probe
from tagmemd.engine.search.tokeniser import needle, normal_form, overlap, terms
from tagmemd.engine.search.view import View

NEAR = 0.8
_SAMPLE = 12
# The share of the sample that a candidate must have to be compared in full.
_PLAUSIBLE = 0.65
_RAREST = 5
_COMMON = 2000
_COMPARED = 3


def near_duplicates(body: str, view: View) -> dict[str, float]:
    own = terms(normal_form(body))
    # A single character is never rarer than the pairs that it stands in.
    telling = [term for term in own if len(term) > 1] or own
    sample = list(dict.fromkeys(telling[:: len(telling) // _SAMPLE + 1]))
    frequency = view.survey(sample)
    known = sorted(filter(frequency.__getitem__, sample), key=frequency.__getitem__)
    needed = math.ceil(_PLAUSIBLE * len(sample))
    if len(known) < needed:
        return {}
    # Where many documents are alike, commoner terms would make each write slower as the library grows.
    rarest = [term for place, term in enumerate(known[:_RAREST]) if place < 2 or frequency[term] < _COMMON]
    # Even with all the commoner terms, a plausible candidate has this many of the rarest.
    probe = Probe({}, dict.fromkeys(rarest, 1.0), max(1, needed - (len(known) - len(rarest))))
    candidates = view.waiting(probe, lambda document: not document.retired, _COMPARED)
    candidates += view.committed(probe, _COMPARED, retired=False, count=False)[1]
    needles, distinct, found = list(map(needle, sample)), set(own), {}
    for key in candidates:
        other = passage.form[passage.body_start : passage.body_end] if (passage := view.passage(key)) else ""
        is_plausible = sum(map(other.__contains__, needles)) >= needed
        if is_plausible and (similarity := overlap(distinct, set(terms(other)))) >= NEAR:
            found[key] = similarity
    return found
