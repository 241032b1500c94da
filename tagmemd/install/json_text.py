"""Changes one value in another program's JSON file, and keeps every other character: layout, comments and all.

A fault in the text raises ValueError.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_DECODER = json.JSONDecoder()
_CLOSERS = {"{": "}", "[": "]"}
Keys = Sequence[str | int]


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int
    value: Any


def loads(text: str) -> dict[str, Any]:
    document, end = _value(text, _past_gap(text, 0))
    if _past_gap(text, end) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    if not isinstance(document, dict):
        raise json.JSONDecodeError("Expecting '{'", text, 0)
    return document


def put(text: str, keys: Keys, value: object) -> str:
    """Sets a key, and adds any objects missing above it. In a list, inserts before that place."""
    start, members, close = _container(text, _past_gap(text, 0))
    for depth, key in enumerate(keys):
        found = _find(members, key)
        if (text[start] == "[") != isinstance(key, int):
            raise json.JSONDecodeError(
                "Expecting '['" if isinstance(key, int) else "Expecting '{'", text, start
            )
        if found is None:
            for missing in reversed(keys[depth + 1 :]):
                value = {missing: value}
            return _append(text, start, members, close, key, value)
        if depth < len(keys) - 1:
            start, members, close = _container(text, found.value_start)
    assert found
    rendered = _render(text, value, _indent_at(text, found.start))
    if isinstance(found.key, int):
        return f"{text[: found.start]}{rendered},{_spacing(text, members)}{text[found.start :]}"
    return text if found.value == value else text[: found.value_start] + rendered + text[found.end :]


def remove(text: str, keys: Keys) -> str:
    """The reverse of `put`. The key must be there."""
    at = _past_gap(text, 0)
    for key in keys:
        start, members, close = _container(text, at)
        found = _find(members, key)
        assert found
        at = found.value_start
    assert found
    place, after = members.index(found), _past_gap(text, found.end)
    if place:
        comma = _past_gap(text, members[place - 1].end)
        comments = text[comma + 1 : found.start]
        return text[:comma] + (comments if comments.strip() else "") + text[found.end :]
    rest = (
        text[found.end : after] + text[after + 1 : close].lstrip()
        if text[after] == ","
        else text[found.end : close]
    )
    inside = text[start + 1 : found.start] + rest
    return text[: start + 1] + (inside if inside.strip() else "") + text[close:]


def _append(text: str, start: int, members: list[_Member], close: int, key: str | int, value: object) -> str:
    label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
    if members:
        last = members[-1]
        rendered = _render(text, value, _indent_at(text, last.start))
        return f"{text[: last.end]},{_spacing(text, members)}{label}{rendered}{text[last.end :]}"
    outer = _indent_at(text, start)
    inner = outer + _unit(text)
    return f"{text[:close].rstrip()}\n{inner}{label}{_render(text, value, inner)}\n{outer}{text[close:]}"


def _find(members: list[_Member], key: str | int) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)


def _spacing(text: str, members: list[_Member]) -> str:
    before = text[: members[-1].start]
    return before[len(before.rstrip()) :]


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _render(text: str, value: object, indent: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=_unit(text)).replace("\n", "\n" + indent)


def _past_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _value(text: str, at: int) -> tuple[Any, int]:
    if text[at : at + 1] not in _CLOSERS:
        return _DECODER.raw_decode(text, at)
    # The standard parser is much faster, and fails only where there is a comment or a trailing comma.
    with suppress(ValueError):
        return _DECODER.raw_decode(text, at)
    _, members, close = _container(text, at)
    values = {member.key: member.value for member in members}
    return values if text[at] == "{" else list(values.values()), close + 1


def _container(text: str, start: int) -> tuple[int, list[_Member], int]:
    """Where the object or list at `start` opens, its members, and where it closes."""
    if (closer := _CLOSERS.get(text[start : start + 1])) is None:
        raise json.JSONDecodeError("Expecting '{'", text, start)
    members: list[_Member] = []
    at = _past_gap(text, start + 1)
    while not text.startswith(closer, at):
        key: str | int = len(members)
        value_start = at
        if closer == "}":
            key, colon = _DECODER.raw_decode(text, at)
            if not isinstance(key, str) or not text.startswith(":", colon := _past_gap(text, colon)):
                raise json.JSONDecodeError("Expecting a name and ':'", text, at)
            value_start = _past_gap(text, colon + 1)
        value, end = _value(text, value_start)
        members.append(_Member(key, at, value_start, end, value))
        at = _past_gap(text, end)
        if text.startswith(",", at):
            at = _past_gap(text, at + 1)
        elif not text.startswith(closer, at):
            raise json.JSONDecodeError("Expecting ','", text, at)
    return start, members, at
