"""Whether a document has enough in common with a message to be sent unasked.

Scores only order documents; they mean different things in libraries of different sizes. The measure here is
the telling word: one that few documents have. The longer the message, the more of them must be shared.
"""

import math
import re

from tagmemd.engine.search import glossary
from tagmemd.engine.search.document import Passage
from tagmemd.engine.search.query import Query
from tagmemd.engine.search.tokeniser import is_cjk, needle, pieces
from tagmemd.engine.search.view import View
from tagmemd.engine.search.vocabulary import (
    FUNCTION_WORDS,
    SMALL_TALK,
    SMALL_TALK_PHRASES,
    VAGUE_CHARACTERS,
    VAGUE_WORDS,
)
from tagmemd.engine.search.wording import Wording

# Factors on the worth of a word, which is at most 1 to begin with.
_VAGUE = 0.25
# Messages go to a coding agent, so a shared word of its trade is less likely to be chance.
_SOFTWARE = 1.3
_IN_TITLE = 1.5
_IN_ASIDE = 0.6
_STAND_IN = 0.6
_CHARACTER = 0.45
# A word that the library has never seen suggests another subject, the more so the more it has seen.
_UNKNOWN = 1.1
# The evidence needed for a message of one word, its growth with the number of words, and its bounds.
_FOR_ONE_WORD = 0.53
_GROWTH = 0.55
_LEAST, _MOST = 0.3, 3.0
# Once the message is known to be on a subject of the library, less is asked of the next documents.
FOLLOWING = 0.6
# In three documents no word can look rare, so rarity is judged as if there were some more.
_IMAGINED = 30

_LONG = 400
_READ = 30_000
_TROUBLE = ("error", "exception", "fatal", "错误", "异常")
_IGNORED = FUNCTION_WORDS | SMALL_TALK
_SMALL_TALK = re.compile("|".join(sorted(SMALL_TALK_PHRASES, key=len, reverse=True)))
_DIGIT = re.compile(r"\d")


def wordings(message: str) -> list[Wording]:
    """The parts of a message to judge apart, so that a pasted log does not drown the question beside it."""
    message = message.strip()
    texts = [message]
    if len(message) > _LONG:
        ends = message if len(message) <= 2 * _READ else f"{message[:_READ]}\n{message[-_READ:]}"
        lines = ends.splitlines()
        errors = [line for line in lines if any(map(line.lower().__contains__, _TROUBLE))]
        chosen = [lines[0][:_LONG], lines[-1][-_LONG:], *(line[:_LONG] for line in errors[:1] + errors[-1:])]
        distinct = dict.fromkeys(pieces(" ".join(dict.fromkeys(ends.split()))))
        # Times, addresses and counters would use up the bound on a query's length.
        texts = [*chosen, " ".join(sorted(distinct, key=lambda piece: bool(_DIGIT.search(piece))))]
    found = (Wording(_SMALL_TALK.sub(" ", text), _IGNORED) for text in dict.fromkeys(texts))
    return [wording for wording in found if any(map(_is_telling, wording.leads))]


def _is_telling(term: str) -> bool:
    if is_cjk(term):
        return term not in VAGUE_WORDS and not VAGUE_CHARACTERS.issuperset(term)
    return term not in VAGUE_WORDS and len(term) > (2 if term.isdigit() else 1)


class Judge:
    def __init__(self, wording: Wording, query: Query, view: View) -> None:
        self._view = view
        self._worth = {term: self._value(term) for term in wording.leads}
        self._shared = [(needle(term), term) for term in query.weights if term in self._worth]
        self._senses = query.senses
        words = sum(self._worth[term] * self._strangeness(term) for term in wording.words if not is_cjk(term))
        vague = {character for term in wording.leads if not _is_telling(term) for character in term}
        characters = sum(_VAGUE if term in vague else self._strangeness(term) for term in wording.strays)
        characters += _VAGUE * len(VAGUE_CHARACTERS.intersection(wording.bits))
        self._needed = min(_MOST, max(_LEAST, _FOR_ONE_WORD * (words + characters * _CHARACTER) ** _GROWTH))

    def _strangeness(self, term: str) -> float:
        if self._view.frequency(term) or term in glossary.software_words():
            return 1
        return 1 + _UNKNOWN * self._view.size / (self._view.size + _IMAGINED)

    def _value(self, term: str) -> float:
        size = self._view.size + _IMAGINED
        rarity = math.sqrt(math.log(size / (self._view.frequency(term) or 1)) / math.log(size))
        return rarity if _is_telling(term) and not (len(term) == 1 and is_cjk(term)) else rarity * _VAGUE

    def evidence(self, passage: Passage) -> float:
        """1 or more is enough."""
        form = passage.form
        # Pairs of characters overlap, so a Chinese word is counted as two halves.
        credits: dict[str, float] = {}

        def credit(term: str, found: str, share: float) -> None:
            at = form.find(found)
            place = _IN_TITLE if at < passage.body_start else _IN_ASIDE if at >= passage.body_end else 1
            value = share * place * (self._worth.get(term) or self._value(term))
            if term in glossary.software_words() and _is_telling(term):
                value *= _SOFTWARE
            for unit in term if is_cjk(term) else [term]:
                credits[unit] = max(credits.get(unit, 0), value / 2 if is_cjk(term) else value)

        for found, term in self._shared:
            if found in form:
                credit(term, found, 1)
        for word, _, stand_ins in self._senses:
            if found := next((found for found, _ in stand_ins if found in form), ""):
                credit(word, found, _STAND_IN)
        return sum(credits.values()) / self._needed
