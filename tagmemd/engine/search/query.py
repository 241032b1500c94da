"""What a text asks for, weighed against the documents at hand."""

import math
import re
from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from tagmemd.engine.search import glossary
from tagmemd.engine.search.store import Probe
from tagmemd.engine.search.tokeniser import is_cjk, needle, pairs, pieces, word
from tagmemd.engine.search.view import View
from tagmemd.engine.search.vocabulary import (
    FUNCTION_CHARACTERS,
    FUNCTION_WORDS,
    QUESTION_PHRASES,
    VAGUE_CHARACTERS,
)

# Shares of a word's weight. Single characters carry Chinese; pairs only confirm the order.
_PAIR = 0.25
_GLUED = 0.7
_TRANSLATION = 0.9
_SYNONYM = 0.4
_ADJACENT = 0.2
# Without a word in common, a document must have this share of the characters, and at least two.
_QUORUM = 0.5
# But in a query of this few characters, one that is this rare is enough: 鲸鱼 finds 蓝鲸.
# In a few hundred documents any character can look rare, so there none is.
_SHORT = 4
_RARE = 0.01
# Bounds on the work of one search. The commonest terms, which say least, are the ones left out.
_MOST_PIECES = 400
_MOST_CHARACTERS = 200
_MOST_TERMS = 48
_MOST_POSTINGS = 80_000

_QUESTION = re.compile("|".join(sorted(QUESTION_PHRASES, key=len, reverse=True)))
_HEAD = re.compile(r"\W*([^\W\d_]+)(?:['’]\w+)?\W*")


class Wording:
    """The terms of a text, each with its share of a word's weight."""

    def __init__(self, text: str, ignored: frozenset[str] = FUNCTION_WORDS) -> None:
        # Terms that make a match alone, characters that make one together, and bits that only add to one.
        self.leads: dict[str, float] = {}
        self.strays: dict[str, float] = {}
        self.bits: dict[str, float] = {}
        # Stems and Chinese words, in order.
        self.words: list[str] = []
        self._characters = 0
        for piece in list(dict.fromkeys(pieces(_QUESTION.sub(" ", text) if ignored else text)))[
            :_MOST_PIECES
        ]:
            if is_cjk(piece):
                self._add_run(piece, FUNCTION_CHARACTERS if ignored else frozenset())
            elif not _is_among(piece, ignored):
                self._add_word(piece)

    def _add_run(self, run: str, ignored: frozenset[str]) -> None:
        run = run[: _MOST_CHARACTERS - self._characters]
        self._characters += len(run)
        characters = [character for character in run if character not in ignored]
        for character in characters:
            is_vague = ignored and character in VAGUE_CHARACTERS
            (self.bits if is_vague else self.strays if len(characters) > 1 else self.leads)[character] = 1.0
        for pair in pairs(run):
            # 目的 is a word, but in a sentence such a pair nearly always straddles two.
            is_word = ignored.isdisjoint(pair) or (len(run) == 2 and characters)
            (self.leads if is_word else self.bits)[pair] = _PAIR
        for known in glossary.known_words(run):
            self.words.append(known)
            if len(known) == 1:
                self.leads[known] = 1.0

    def _add_word(self, piece: str) -> None:
        parts, joints, wholes = word(piece)
        is_code = len(parts) > 1 and any(map(str.isdigit, piece))
        for part in parts:
            is_slight = len(part) == 1 or (is_code and not (len(part) > 3 and part.isalpha()))
            is_bit = is_slight and len(parts) > 1 and bool(wholes)
            (self.bits if is_bit else self.leads)[part] = 1.0
        (self.bits if is_code else self.leads).update(dict.fromkeys(joints, _GLUED))
        self.leads.update(dict.fromkeys(wholes, _GLUED))
        self.words += (part for part in parts if part in self.leads)

    def shares(self) -> dict[str, float]:
        return self.leads | self.strays | self.bits


def _is_among(piece: str, ignored: frozenset[str]) -> bool:
    # IT and US are not function words, and neither is --all.
    head = _HEAD.fullmatch(piece)
    if not head or piece[0] in "-." or (len(head[1]) > 1 and piece.isupper()):
        return False
    return head[1].lower() in ignored or "n't" in piece


class Sense(NamedTuple):
    """A word of the query, and what can stand in for it as (needle, weight), the best first."""

    word: str
    needle: str
    stand_ins: list[tuple[str, float]]


class Query:
    def __init__(self, wording: Wording, view: View, *, complete: bool = False) -> None:
        """With `complete`, a word that no document has also finds the words that it begins."""
        self._view = view
        shares = wording.shares()
        words = list(dict.fromkeys(wording.words))[:_MOST_TERMS]
        others = {known: glossary.synonyms(known) for known in words}
        view.survey([*shares, *chain(*map(_index_terms, chain(*others.values())))])
        present = sorted(filter(self._view.frequency, shares), key=self._view.frequency)
        self.weights = {term: shares[term] * self._view.rarity(term) for term in present[:_MOST_TERMS]}
        self.needles = [(needle(term), weight) for term, weight in self.weights.items()]
        self.mass = sum(self.weights.values())
        self.phrases = [
            (f" {first} {second} ", _ADJACENT * min(self.weights[first], self.weights[second]))
            for first, second in pairwise(words)
            if first in self.weights and second in self.weights and not is_cjk(first) and not is_cjk(second)
        ]
        self._leads = {term: shares[term] for term in self.weights if term in wording.leads}
        if len(wording.strays) <= _SHORT:
            rare = (term for term in wording.strays if 0 < view.frequency(term) <= view.size * _RARE - 3)
            self._leads.update(dict.fromkeys(rare, 1.0))
        self.senses: list[Sense] = []
        for known, synonyms in others.items():
            is_partial = (
                complete
                and len(known) > 3
                and known.isalpha()
                and not is_cjk(known)
                and not view.frequency(known)
            )
            self._add_sense(known, [*synonyms, *(view.completions(known, 3) if is_partial else ())])
        self.probe = self._probe(wording)

    def matches(self, form: str) -> bool:
        leads, strays, quorum = self.probe
        return any(needle(term) in form for term in leads) or sum(term in form for term in strays) >= quorum

    def _add_sense(self, known: str, others: Iterable[str]) -> None:
        own = sum(map(self._view.rarity, known)) if is_cjk(known) else self._view.rarity(known)
        stand_ins = []
        for other in others:
            term = min(_index_terms(other), key=self._view.frequency)
            if self._view.frequency(term) and term not in self.weights:
                share = _SYNONYM if is_cjk(other) == is_cjk(known) else _TRANSLATION
                # Never above the word that was asked for, however rare the stand-in is.
                weight = share * min(own, self._view.rarity(term) * (len(known) if is_cjk(known) else 1))
                stand_ins.append((needle(term), weight))
                self._leads[term] = weight / self._view.rarity(term)
        if stand_ins:
            self.senses.append(Sense(known, needle(known), sorted(stand_ins, key=lambda pair: -pair[1])))

    def _probe(self, wording: Wording) -> Probe:
        strays = {term: 1.0 for term in wording.strays if term in self.weights}
        quorum = max(2, math.ceil(_QUORUM * len(wording.strays)))
        if len(strays) < quorum or sum(map(self._view.frequency, strays)) > _MOST_POSTINGS // 2:
            strays = {}
        leads: dict[str, float] = {}
        postings = 0
        for term in sorted(self._leads, key=self._view.frequency):
            postings += self._view.frequency(term)
            if postings > _MOST_POSTINGS and len(leads) > 1:
                break
            # A pair also speaks for its characters, which the index counts only once they have a quorum.
            leads[term] = 1.0 if self._leads[term] == _PAIR else self._leads[term]
        return Probe(leads, strays, quorum)


def _index_terms(known: str) -> list[str]:
    return pairs(known) if len(known) > 2 and is_cjk(known) else [known]
