"""Text as people save it."""

import io
import json
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import CharsetMatch, from_bytes

from tagmemd.errors import Refusal
from tagmemd.messages import say

_READ = ("utf_8", "utf_16", "gb18030")
# Most text in these is valid GBK too. They are never read: a damaged UTF-8 file would pass for Windows-1252.
_LOOKALIKES = ("cp1252", "cp950")


def decode(data: bytes, name: object, *, foreign: bool = False) -> str:
    """A user's file as text, without its BOM. `name` is how an error refers to the file.

    A `foreign` file may come from any system, and is refused if another encoding fits it better than GBK.
    """
    return str(_reading(data, name, _LOOKALIKES if foreign else ()))


def decode_lines(data: bytes, name: object) -> Iterator[str]:
    """The same, a line at a time with its own line end, since a large file's text takes twice its bytes."""
    lines = io.TextIOWrapper(io.BytesIO(data), _reading(data, name).encoding, newline="")
    return chain([lines.readline().removeprefix("\ufeff")], lines)


def _reading(data: bytes, name: object, lookalikes: tuple[str, ...] = ()) -> CharsetMatch:
    matches = from_bytes(
        data,
        cp_isolation=[*_READ, *lookalikes],
        # One apostrophe may be all that tells two encodings apart, so more of the file is sampled.
        steps=200 if lookalikes else 5,
        # The default takes cells full of regexes and escape codes for noise.
        threshold=10.0,
        preemptive_behaviour=False,
    )
    match = next((match for match in matches if match.encoding in _READ), None)
    if match is None:
        raise Refusal("UNDECODABLE", say("base.undecodable", name=name))
    rivals = (rival for rival in matches if rival.encoding in lookalikes)
    if match.encoding == "gb18030" and any(_misfit(rival) < _misfit(match) for rival in rivals):
        raise Refusal("UNDECODABLE", say("base.unsure_encoding", name=name))
    return match


def _misfit(match: CharsetMatch) -> tuple[float, float]:
    """The library's own order lets English rows outweigh a short Chinese header."""
    return match.chaos, -match.coherence


def pretty_json(document: object) -> bytes:
    """For files that people edit."""
    return json.dumps(document, ensure_ascii=False, indent=2).encode() + b"\n"


def first_line(text: str, limit: int) -> str:
    return shorten(text.strip().partition("\n")[0].strip(), limit)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
