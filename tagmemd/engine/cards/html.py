"""A card's body as HTML that is safe to put in the page."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WEB = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
# Parsing takes about a second for this much, and nothing else runs well meanwhile.
_MOST_RENDERED = 200_000


def to_html(body: str) -> str:
    rendered = str(_markdown().render(body[:_MOST_RENDERED]))
    return rendered + (f"<pre>{escape(rest)}</pre>" if (rest := body[_MOST_RENDERED:]) else "")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default", {"html": False, "maxNesting": 20})
    markdown.add_render_rule("link_open", _link)
    markdown.add_render_rule("image", _image)
    return markdown


def _opening_tag(address: str) -> str:
    # Any other address would be read against the page's own, or would run code.
    if _WEB.match(address):
        return f'<a href="{escape(address)}" target="_blank" rel="noopener noreferrer">'
    is_asset = address.removeprefix("./").startswith("assets/")
    return f'<a data-asset="{escape(unquote(address).partition("assets/")[2])}">' if is_asset else "<a>"


def _link(renderer: object, tokens: Sequence["Token"], at: int, options: object, env: object) -> str:
    return _opening_tag(str(tokens[at].attrGet("href")))


def _image(renderer: object, tokens: Sequence["Token"], at: int, options: object, env: object) -> str:
    """Loading an image would tell its server that the card was opened, so it becomes a link."""
    address = str(tokens[at].attrGet("src"))
    return f"{_opening_tag(address)}{escape(tokens[at].content or address)}</a>"
