"""What is searched."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from tagmemd.engine import secrets
from tagmemd.engine.search.tokeniser import normal_form, terms


class Document(NamedTuple):
    body: str
    # Words chosen to name the document, such as a title or keywords. They count more than the body.
    title: str = ""
    # Circumstances and remarks. They count less.
    aside: str = ""
    # Found only by a search that asks for retired documents too.
    retired: bool = False

    def digest(self) -> int:
        text = "\0".join((self.body, self.title, self.aside, "1" * self.retired))
        return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


Reader = Callable[[str], Document | None]


class Passage(NamedTuple):
    """A document's title, body and aside in normal form, one after the other."""

    form: str
    body_start: int
    body_end: int
    # In bytes, by which a Chinese and an English text that say as much are about as long.
    size: int


def without_secrets(text: str) -> str:
    return text and secrets.mask(text).replace(secrets.MASK, " ")


def indexed_terms(document: Document) -> list[str]:
    """Only these can be searched for, so secrets are left out here. The title counts twice."""
    title, body, aside = (
        normal_form(without_secrets(text)) for text in (document.title, document.body, document.aside)
    )
    return terms(title + title + body + aside)


@lru_cache(1024)
def passage(document: Document) -> Passage:
    title, body = normal_form(document.title), normal_form(document.body)
    form = title + body + normal_form(document.aside)
    return Passage(form, len(title), len(title) + len(body), len(form.encode()))
