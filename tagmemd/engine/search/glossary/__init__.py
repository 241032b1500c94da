"""Words that mean the same, in English and Chinese. Each line of the text files here is one meaning.

A language model wrote the lists.
"""

from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from tagmemd.engine.search.tokeniser import is_cjk, stem

_LONGEST = 4


def _meanings(name: str) -> Iterator[list[str]]:
    for line in (Path(__file__).parent / f"{name}.txt").read_text("utf-8").splitlines():
        yield list(dict.fromkeys(word if is_cjk(word) else stem(word) for word in line.split()))


@cache
def _synonyms() -> dict[str, tuple[str, ...]]:
    table: dict[str, tuple[str, ...]] = {}
    for words in chain(_meanings("software"), _meanings("everyday")):
        for word in words:
            table[word] = (*table.get(word, ()), *(other for other in words if other != word))
    return table


@cache
def software_words() -> frozenset[str]:
    return frozenset(chain.from_iterable(_meanings("software")))


def synonyms(word: str) -> tuple[str, ...]:
    """Other words for a stem or a Chinese word, in both languages."""
    return _synonyms().get(word, ())


def known_words(run: str) -> Iterator[str]:
    """The glossary's words in a run of Chinese, the longest first at each place."""
    table, start = _synonyms(), 0
    while start < len(run):
        candidates = (run[start : start + size] for size in range(_LONGEST, 0, -1))
        word = next(filter(table.__contains__, candidates), "")
        if word:
            yield word
        start += len(word) or 1
