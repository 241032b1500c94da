"""The questions that a person asks of the history: what happened, what differs, and what became of an entry."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from tagmemd.backup import versions
from tagmemd.backup.history import History
from tagmemd.backup.rows import find_row, first_appended
from tagmemd.backup.story import MOST_LISTED, Snapshot
from tagmemd.backup.timeline import parse_day
from tagmemd.backup.versions import NOTHING, Version
from tagmemd.engine.change import RowChange
from tagmemd.engine.layout import CSV
from tagmemd.errors import Refusal
from tagmemd.messages import say


def page(history: History, offset: int, limit: int, day: str = "") -> dict[str, Any]:
    snapshots = history.timeline.snapshots()
    # A commit that cannot be read hides all those behind it.
    if snapshots[-1].parents if snapshots else history.repository.tip():
        history.report_damage(history.dir)
    if day:
        if not (wanted := parse_day(day)):
            raise Refusal("BAD_DAY", say("history.bad_day", day=day[:40]))
        snapshots = [snapshot for snapshot in snapshots if snapshot.at.date() == wanted]
    return {
        "ok": True,
        "dir": str(history.dir),
        "total": len(snapshots),
        "offset": offset,
        "hasMore": offset + limit < len(snapshots),
        "snapshots": [snapshot.view() for snapshot in snapshots[offset : offset + limit]],
    }


def summary(history: History) -> dict[str, Any]:
    """dsh-tag-memory's account of its snapshots. None is ever dropped, so there is no number to keep."""
    snapshots = history.timeline.snapshots()
    return {
        "dir": str(history.dir),
        "count": len(snapshots),
        "keep": None,
        "oldest": snapshots[-1].stamp if snapshots else None,
        "newest": snapshots[0].stamp if snapshots else None,
        "bytes": history.repository.size(),
    }


@contextmanager
def present(history: History) -> Iterator[Version]:
    if history.library.ready:
        with history.present.look() as look:
            yield look.files
    else:
        yield NOTHING


def sides(history: History, snapshot: Snapshot) -> tuple[Version, Version]:
    """The library before a snapshot, and in it."""
    before = Version.of_commit(history.repository, snapshot.parents[0]) if snapshot.parents else NOTHING
    return before, Version.of_commit(history.repository, snapshot.commit)


def rows_of(history: History, snapshot: Snapshot) -> list[RowChange]:
    if snapshot.steps == ():
        return []
    rows = history.cache.rows(snapshot.commit)
    if rows is None:
        rows = versions.rows_between(*sides(history, snapshot))
        history.cache.keep(snapshot.commit, rows)
    return rows


def changes(history: History, name: str, offset: int, limit: int) -> dict[str, Any]:
    snapshot = history.timeline.find(name)
    old, new = sides(history, snapshot)
    # An import may add more rows than could be parsed for the sake of one page.
    earlier = history.timeline.get(snapshot.parents[0]).entries if snapshot.parents else 0
    added = snapshot.entries - earlier if snapshot.entries and earlier is not None else 0
    if added > MOST_LISTED and (first := first_appended(old.read(CSV), new.read(CSV), offset + limit)):
        rows = [RowChange(None, entry) for entry in first]
        described = versions.describe(old, new, rows, offset, limit, more_added=added - len(rows))
    else:
        described = versions.describe(old, new, rows_of(history, snapshot), offset, limit)
    return {"ok": True, "snapshot": snapshot.view(), **described}


def diff(history: History, start: str, end: str, offset: int, limit: int) -> dict[str, Any]:
    """Without `end`, up to the library as it is now."""
    first, last = history.timeline.find(start), history.timeline.find(end) if end else None
    old = Version.of_commit(history.repository, first.commit)
    with nullcontext(Version.of_commit(history.repository, last.commit)) if last else present(history) as new:
        described = versions.describe(old, new, versions.rows_between(old, new), offset, limit)
    return {"ok": True, "from": first.view(), "to": last and last.view(), **described}


def life(history: History, entry_id: str, offset: int, limit: int) -> dict[str, Any]:
    entry_id = known_id(history, entry_id)
    history.flush()
    found = list(events(history, entry_id))
    if not found:
        raise Refusal("NOT_FOUND", say("history.never_held", id=entry_id[:60]))
    shown = [snapshot.view() | versions.describe_row(row) for snapshot, row in found[offset : offset + limit]]
    table = history.library.table
    return {
        "ok": True,
        "id": entry_id,
        "total": len(found),
        "offset": offset,
        "hasMore": offset + limit < len(found),
        "events": shown,
        # Superseding adds a row and leaves this one as it is, so no event of its own shows it.
        "supersededBy": table.successors.get(entry_id, []),
    }


def known_id(history: History, typed: str) -> str:
    """The id as it is stored. A deleted entry's is taken as typed, but for the case of its first letter."""
    with suppress(Refusal):
        return history.library.table.get(typed).id
    typed = typed.strip().strip("[]")
    return f"M{typed[1:]}" if typed.startswith("m-") else typed


def events(history: History, entry_id: str) -> Iterator[tuple[Snapshot, RowChange]]:
    """Each snapshot that changed an entry, newest first."""
    snapshots = history.timeline.snapshots()
    suspects = [snapshot for snapshot in snapshots if snapshot.may_touch(entry_id)]
    for snapshot in suspects:
        row = _row_change(history, snapshot, entry_id)
        # A merge only repeats what happened on the line that it brings in.
        others = (Version.of_commit(history.repository, parent) for parent in snapshot.parents[1:])
        if row and not (
            row.after and any(find_row(other.read(CSV), entry_id) == row.after for other in others)
        ):
            yield snapshot, row


def _row_change(history: History, snapshot: Snapshot, entry_id: str) -> RowChange | None:
    touches = history.cache.touches(snapshot.commit, entry_id)
    if touches is False:
        return None
    rows = history.cache.rows(snapshot.commit)
    if rows is None and touches is None and snapshot.parents:
        rows = rows_of(history, snapshot)
    if rows is not None:
        return next((row for row in rows if row.entry.id == entry_id), None)
    before, after = (find_row(side.read(CSV), entry_id) for side in sides(history, snapshot))
    return RowChange(before, after) if before != after else None
