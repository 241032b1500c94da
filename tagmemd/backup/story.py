"""A snapshot's commit message: the story for `git log`, then trailers that spare reading its files."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from dulwich.objects import Commit

from tagmemd.engine.change import RowChange
from tagmemd.engine.secrets import mask
from tagmemd.messages import say

STAMP = "%Y%m%d-%H%M%S"
# A snapshot that touches more rows than this names none, and tells no more stories.
MOST_LISTED = 200
_TRAILER = re.compile(r"^(Stamp|Entries|Rows|Ids|Undoes): ?(.*)$", re.MULTILINE)
_ROWS = re.compile(r"\+(\d{1,9}) ~(\d{1,9}) -(\d{1,9})")


class Snapshot(NamedTuple):
    commit: str
    stamp: str
    at: datetime
    label: str
    parents: tuple[str, ...]
    # None where the message does not say, as in a commit that a person made.
    entries: int | None
    tally: tuple[int, ...] | None
    ids: tuple[str, ...] | None
    undoes: str

    @classmethod
    def of(cls, commit: Commit) -> "Snapshot":
        message = commit.message.decode(errors="replace").strip()
        label, _, body = message.partition("\n")
        trailers = dict(_TRAILER.findall(body.rpartition("\n\n")[2]))
        at = datetime.fromtimestamp(0, UTC)
        with suppress(OverflowError, OSError, ValueError):
            at = datetime.fromtimestamp(commit.commit_time, timezone(timedelta(0, commit.commit_timezone)))
        rows = _ROWS.fullmatch(trailers.get("Rows", ""))
        tally = tuple(map(int, rows.groups())) if rows else None
        listed = "Ids" in trailers or tally == (0, 0, 0)
        return cls(
            commit=commit.id.decode(),
            stamp=trailers.get("Stamp") or at.strftime(STAMP),
            at=at,
            label=label,
            parents=tuple(parent.decode() for parent in commit.parents),
            entries=int(trailers["Entries"]) if trailers.get("Entries", "").isdecimal() else None,
            tally=tally,
            ids=tuple(map(unquote, trailers.get("Ids", "").split())) if listed else None,
            undoes=trailers.get("Undoes", ""),
        )

    def view(self) -> dict[str, Any]:
        return {
            "commit": self.commit,
            "stamp": self.stamp,
            "at": self.at.isoformat(),
            "count": self.entries,
            "label": self.label,
            "rows": dict(zip(("added", "changed", "removed"), self.tally, strict=True))
            if self.tally
            else None,
        }


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", mask(text)).split())[:200]


def next_stamp(previous: str, now: datetime) -> str:
    """The local time, moved on where a burst or the autumn clock change would repeat a stamp."""
    local = now.replace(tzinfo=None, microsecond=0)
    with suppress(ValueError):
        taken = datetime.strptime(previous, STAMP)
        if local <= taken < local + timedelta(days=1):
            local = taken + timedelta(seconds=1)
    return local.strftime(STAMP)


def tally(rows: Sequence[RowChange]) -> dict[str, int]:
    added, removed = sum(row.before is None for row in rows), sum(row.after is None for row in rows)
    return {"added": added, "changed": len(rows) - added - removed, "removed": removed}


def row_trailers(rows: Sequence[RowChange] | None) -> dict[str, str]:
    if rows is None:
        return {}
    ids = " ".join(quote(row.entry.id, safe="") for row in rows) if len(rows) <= MOST_LISTED else ""
    return {"Rows": "+{added} ~{changed} -{removed}".format_map(tally(rows)), "Ids": ids}


def compose(label: str, stories: Sequence[str], trailers: Mapping[str, str]) -> str:
    """Without a label, the first story is the subject."""
    told = list(map(one_line, stories[:MOST_LISTED]))
    subject = one_line(label)
    if not subject and len(told) > 1:
        subject = say("history.and_more", first=told[0], count=len(stories) - 1)
    elif not subject:
        subject = told.pop()
    footer = "\n".join(f"{key}: {value}" for key, value in trailers.items() if value)
    return "\n\n".join(filter(None, [subject, "\n".join(f"- {story}" for story in told), footer])) + "\n"
