"""Searches the raw text of documents that are too many to tokenise, as during a first build."""

from collections.abc import Iterable, Mapping
from itertools import compress, repeat
from operator import contains

from tagmemd.engine.search.document import Document, without_secrets
from tagmemd.engine.search.pending import Draft, Page
from tagmemd.engine.search.tokeniser import is_cjk, narrow

# Many small strings would leave the process larger for good. A page this big is given back when freed.
_PAGE = 5000


def holders(drafts: Mapping[str, Draft], terms: Iterable[str]) -> dict[str, list[str]]:
    """For each term, the keys whose text has it, also inside another word."""
    found: dict[str, list[str]] = {term: [] for term in terms}
    if not found:
        return found
    _make_pages([draft for draft in drafts.values() if not draft.page])
    for page in dict.fromkeys(draft.page for draft in drafts.values()):
        assert page
        texts = page.texts.decode().split("\0")
        for term, keys in found.items():
            # The stem of "proxy" is "proxi".
            needle = term.removesuffix("i") if len(term) > 3 and not is_cjk(term) else term
            matching = compress(page.keys, map(contains, texts, repeat(needle)))
            keys += [key for key in matching if (draft := drafts.get(key)) and draft.page is page]
    return found


def _make_pages(drafts: list[Draft]) -> None:
    for start in range(0, len(drafts), _PAGE):
        part = drafts[start : start + _PAGE]
        texts = "\0".join([_text(draft.document()) for draft in part])
        page = Page([draft.key for draft in part], texts.encode(errors="replace"))
        for draft in part:
            draft.page = page


def _text(document: Document | None) -> str:
    if not document:
        return ""
    text = without_secrets(f"{document.title}\n{document.body}\n{document.aside}")
    return narrow(text).lower().replace("\0", " ")
