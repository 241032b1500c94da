"""Our block inside a MEMORY.md. Every byte outside it stays as it is."""

import codecs
import re
from typing import Literal, NamedTuple

from tagmemd.errors import Refusal
from tagmemd.messages import catalogue, say

BEGIN, END = "<!-- BEGIN dsh-tag-memory notice -->", "<!-- END dsh-tag-memory notice -->"
LEGACY_BEGIN, LEGACY_END = (
    "<!-- BEGIN marsma101-tag-memory dict -->",
    "<!-- END marsma101-tag-memory dict -->",
)

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BOM = "\ufeff"


class Healed(NamedTuple):
    data: bytes
    action: Literal["added", "replaced", "unchanged", "malformed"]
    removed_legacy: bool = False
    legacy_malformed: bool = False


class _Note:
    """A file as lines, decoded so that encoding them again gives the same bytes, whatever they were."""

    def __init__(self, data: bytes) -> None:
        self._codec = (
            (_WIDE[data[:2]], "surrogatepass") if data[:2] in _WIDE else ("utf-8", "surrogateescape")
        )
        try:
            text = data.decode(*self._codec)
        except UnicodeDecodeError as error:
            raise Refusal("UNDECODABLE", say("base.undecodable", name="MEMORY.md")) from error
        self._bom = _BOM if text.startswith(_BOM) else ""
        self.lines: list[str] = _LINE.findall(text.removeprefix(_BOM))
        self.newline = "\r\n" if "\r\n" in text else "\n"
        # English is the one wording that is right in GBK and every other legacy encoding too.
        is_legacy = re.search("[\udc80-\udcff]", text)
        body = catalogue("en", "notices")["body"] if is_legacy else say("notices.body")
        self.block = self.newline.join([BEGIN, *body.splitlines(), END])

    def encode(self) -> bytes:
        return "".join([self._bom, *self.lines]).encode(*self._codec)

    def blocks(self, begin: str, end: str) -> list[slice] | None:
        """The lines of each block, or None if one has no end: where it stops would be a guess."""
        stripped = enumerate(map(str.strip, self.lines))
        markers = [(at, line) for at, line in stripped if line == begin or line.startswith(end)]
        quoted = self._quoted() if markers else set()
        found, start = [], None
        for at, marker in markers:
            if at in quoted:
                continue
            if marker == begin:
                if start is not None:
                    return None
                start = at
            elif start is not None:
                found.append(slice(start, at + 1))
                start = None
        return found if start is None else None

    def _quoted(self) -> set[int]:
        from markdown_it import MarkdownIt

        tokens = MarkdownIt("commonmark").disable("inline").parse("".join(self.lines))
        return {
            at
            for token in tokens
            if token.type in ("fence", "code_block") and token.map
            for at in range(*token.map)
        }

    def put(self, place: slice) -> None:
        first = self.lines[place.start]
        self.lines[place] = _LINE.findall(first[: first.index("<")] + self.block + self._after(place))

    def append(self) -> None:
        """One line break goes before the block, so `cut` gives the original back."""
        text = "".join(self.lines)
        self.lines = _LINE.findall(text + (self.newline if text else "") + self.block + self.newline)

    def cut(self, place: slice) -> None:
        before, after = "".join(self.lines[: place.start]), "".join(self.lines[place.stop :])
        if self._after(place).strip():
            after = self._after(place) + after
        self.lines = _LINE.findall(before + after if after else before.removesuffix(self.newline))

    def _after(self, place: slice) -> str:
        """The rest of the end marker's line: its line break, and anything that was appended to it."""
        last: str = self.lines[place.stop - 1]
        return last.partition("-->")[2]


def has_block(data: bytes) -> bool:
    return bool(_Note(data).blocks(BEGIN, END))


def with_block(data: bytes, *, take_over_legacy: bool = True) -> Healed:
    note = _Note(data)
    ours = note.blocks(BEGIN, END)
    legacy = note.blocks(LEGACY_BEGIN, LEGACY_END) if take_over_legacy else []
    if ours is None:
        return Healed(data, "malformed", legacy_malformed=legacy is None)
    for place in reversed(legacy or []):
        if not ours and legacy and place == legacy[0]:
            note.put(place)
        else:
            note.cut(place)
    if places := note.blocks(BEGIN, END):
        note.put(places[0])
    else:
        note.append()
    # After a code fence that is never closed, our block would be quoted text, and be added again for ever.
    if not note.blocks(BEGIN, END):
        return Healed(data, "malformed", legacy_malformed=legacy is None)
    healed = note.encode()
    return Healed(
        healed,
        "unchanged" if healed == data else "replaced" if ours else "added",
        bool(legacy),
        legacy is None,
    )


def without_block(data: bytes) -> bytes:
    note = _Note(data)
    places = note.blocks(BEGIN, END)
    if places is None:
        raise Refusal("MALFORMED_NOTICE", say("notices.cannot_remove", end=END))
    for place in reversed(places):
        note.cut(place)
    return note.encode()
