"""Full-text search over cards: by rank, by exact text, or by regular expression."""

import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tagmemd.engine.cards.card import Card
from tagmemd.engine.cards.shelf import Stored
from tagmemd.engine.cards.store import Cards
from tagmemd.engine.search.tokeniser import is_cjk, tokens
from tagmemd.engine.search.vocabulary import FUNCTION_WORDS
from tagmemd.errors import Refusal
from tagmemd.messages import say

_AROUND = 60
_LONGEST_PATTERN = 1000
_PATTERN_SECONDS = 3.0
# The regex library unrolls a counted repeat, so a huge or nested one would fill the memory.
_REPEAT = re.compile(r"\{\s*(\d{1,12})")
_MOST_REPEATS = 10_000

Span = tuple[int, int] | None


class Found(NamedTuple):
    stored: Stored
    snippet: str


def search(
    cards: Cards,
    held: Iterable[Stored],
    query: str,
    limit: int,
    *,
    regex: bool = False,
    exact_case: bool = False,
) -> tuple[int, list[Found]]:
    """How many cards match, and the best. Secrets are neither shown nor matched."""
    if not (query := query if regex else query.strip()):
        raise Refusal("INVALID", say("cards.needs_query"))
    locate = _by_pattern(query, exact_case) if regex else _by_text(query, exact_case)
    newest_first = sorted(held, key=lambda stored: stored.card.updated, reverse=True)
    matches = [stored for stored in newest_first if _holds(stored, locate)]
    if not (regex or exact_case):
        matches = _ranked(cards, newest_first, matches, query)
    terms = [] if regex else _longest_terms(query)
    return len(matches), [Found(stored, _snippet(stored.shown, locate, terms)) for stored in matches[:limit]]


def holding(held: list[Stored], text: str) -> list[Stored]:
    locate = _by_text(text.strip(), exact_case=False)
    return [stored for stored in held if _holds(stored, locate)] if text.strip() else held


def _holds(stored: Stored, locate: Callable[[str], Span]) -> bool:
    # Masking is the slower test, so it comes second.
    if locate(_text(stored.card)) is None:
        return False
    return stored.shown is stored.card or locate(_text(stored.shown)) is not None


def _ranked(cards: Cards, held: list[Stored], exact: list[Stored], query: str) -> list[Stored]:
    """Cards that hold the very text come first, then those that share its words."""
    by_folder = {stored.folder: stored for stored in held}
    catalog = cards.open_catalog()
    matches = catalog.rank(query, len(held), accept=by_folder.__contains__)[1] if catalog and held else []
    ranked = dict.fromkeys([*(by_folder[match.key] for match in matches), *exact])
    first = set(exact)
    return sorted(ranked, key=lambda stored: stored not in first)


def _text(card: Card) -> str:
    return "\n".join((card.body, card.description, card.when_to_use, *card.triggers, *card.tags, card.name))


def _by_text(query: str, exact_case: bool) -> Callable[[str], Span]:
    # Lower-casing is most of the work, and a Chinese word does not need it.
    fold = str if exact_case or query.lower() == query.upper() else str.lower
    needle = fold(query)

    def locate(text: str) -> Span:
        at = fold(text).find(needle)
        return (at, at + len(needle)) if at >= 0 else None

    return locate


def _by_pattern(query: str, exact_case: bool) -> Callable[[str], Span]:
    # Unlike `re`, it can be given a deadline and lets other requests run meanwhile.
    import regex

    repeats = 1
    for count in _REPEAT.findall(query[:_LONGEST_PATTERN]):
        repeats *= int(count) or 1
    if len(query) > _LONGEST_PATTERN or repeats > _MOST_REPEATS:
        raise Refusal("BAD_PATTERN", say("cards.slow_pattern"))
    try:
        pattern = regex.compile(query, regex.MULTILINE | (0 if exact_case else regex.IGNORECASE))
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise Refusal("BAD_PATTERN", say("cards.bad_pattern", cause=error)) from error
    deadline = time.monotonic() + _PATTERN_SECONDS

    def locate(text: str) -> Span:
        try:
            found = pattern.search(text, concurrent=True, timeout=max(1e-6, deadline - time.monotonic()))
        except TimeoutError as error:
            raise Refusal("BAD_PATTERN", say("cards.slow_pattern")) from error
        return found.span() if found else None

    return locate


def _longest_terms(query: str) -> list[str]:
    # The stem of "proxy" is "proxi".
    terms = (
        term if is_cjk(term) else term.removesuffix("i") for term in tokens(query[:200]) - FUNCTION_WORDS
    )
    return sorted(filter(None, terms), key=lambda term: (-len(term.encode()), term))[:20]


def _snippet(card: Card, locate: Callable[[str], Span], terms: list[str]) -> str:
    text = _text(card)
    spans = (find(text) for find in (locate, *(_by_text(term, False) for term in terms)))
    start, end = next(filter(None, spans), (0, _AROUND))
    start, end = max(0, start - _AROUND), min(end, start + 4 * _AROUND) + _AROUND
    if start + _AROUND < len(card.body):
        text = card.body
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
