"""Text as people save it."""

import io
import json
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import CharsetMatch, from_bytes

from tagmemd.errors import Refusal
from tagmemd.messages import say


def decode(data: bytes, name: object) -> str:
    """A user's file as text, without its BOM. `name` is how an error refers to the file."""
    return str(_reading(data, name))


def decode_lines(data: bytes, name: object) -> Iterator[str]:
    """The same, a line at a time with its own line end, since a large file's text takes twice its bytes."""
    lines = io.TextIOWrapper(io.BytesIO(data), _reading(data, name).encoding, newline="")
    return chain([lines.readline().removeprefix("\ufeff")], lines)


def _reading(data: bytes, name: object) -> CharsetMatch:
    # The default threshold takes cells full of regexes and escape codes for noise.
    match = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "gb18030"], threshold=10.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise Refusal("UNDECODABLE", say("base.undecodable", name=name))
    return match


def pretty_json(document: object) -> bytes:
    """For files that people edit."""
    return json.dumps(document, ensure_ascii=False, indent=2).encode() + b"\n"


def first_line(text: str, limit: int) -> str:
    return shorten(text.strip().partition("\n")[0].strip(), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
