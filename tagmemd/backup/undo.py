"""Takes back one snapshot's changes, and leaves everything that happened since."""

from collections.abc import Sequence
from typing import Any

from tagmemd.backup import reading, story, versions
from tagmemd.backup.history import History
from tagmemd.backup.story import Snapshot
from tagmemd.engine.change import RowChange
from tagmemd.engine.layout import CARDS, CSV, LEDGER, MISSES
from tagmemd.errors import Refusal
from tagmemd.messages import say

# These grow by themselves as memories are looked for and used. Nobody means them by "the last change".
_LOGS = {MISSES, LEDGER, f"{CARDS}/usage.log"}
_MOST_SHOWN = 50


def undo(
    history: History, stamp: str = "", ids: Sequence[str] = (), *, dry_run: bool = False
) -> dict[str, Any]:
    """With `ids`, only those rows. Without `stamp`, each undo goes one step further back."""
    library = history.library
    ids = [reading.known_id(history, typed) for typed in ids]
    with library.writing(allow_damage=True) as table:
        library.snapshot_first(say("history.before_restore"))
        target = _target(history, stamp, ids)
        before, after = reading.sides(history, target)
        now = reading.present(history)
        wanted = set(ids)
        made = [row for row in reading.rows_of(history, target) if not wanted or row.entry.id in wanted]
        is_exact = not ids and CSV in before.ids and now.ids[CSV] == after.ids.get(CSV)
        rows = [
            RowChange(*reversed(row))
            for row in made
            if is_exact or table.by_id.get(row.entry.id) == row.after
        ]
        paths = [
            path for path in versions.changed_paths(before, after) if not ids and (is_exact or path != CSV)
        ]
        files = {
            p: before.read(p) if p in before.ids else None
            for p in paths
            if now.ids.get(p) == after.ids.get(p)
        }
        taken_back = {row.entry.id for row in rows}
        skipped = [row.entry.id for row in made if row.entry.id not in taken_back]
        skipped += [path for path in paths if path not in files and path not in _LOGS]
        if not (rows or files):
            raise Refusal(
                "NOTHING_TO_UNDO", say("history.changed_since", stamp=target.stamp), skipped=skipped[:50]
            )
        commit = None
        if not dry_run:
            label = say("history.undone", label=target.label)
            if CSV in files:
                library.replace(files, label)
            else:
                library.commit(rows, label, "restore", files)
            commit = history.try_snapshot(undoes="" if ids else target.commit)
            if any(row.before is None for row in rows):
                library.alerts.clear("ROWS_DELETED")
    return {
        "ok": True,
        "dryRun": dry_run,
        "undone": target.view(),
        "commit": commit,
        "counts": story.tally(rows) | {"files": len(files.keys() - {CSV})},
        "entries": [versions.describe_row(row) for row in rows[:_MOST_SHOWN]],
        "skipped": skipped[:_MOST_SHOWN],
    }


def _target(history: History, stamp: str, ids: Sequence[str]) -> Snapshot:
    if stamp.strip():
        found: Snapshot | None = history.timeline.find(stamp)
    elif ids:
        found = next((snapshot for snapshot, _ in reading.events(history, ids[0])), None)
    else:
        found = _last_standing(history)
    if not (found and found.parents):
        raise Refusal("NOTHING_TO_UNDO", say("history.nothing_to_undo"))
    return found


def _last_standing(history: History) -> Snapshot | None:
    """The newest change made to this copy that is no undo and has not been undone."""
    undone = set()
    commit = history.repository.tip()
    while commit and (snapshot := history.timeline.get(commit)).parents:
        if commit not in undone:
            if snapshot.undoes:
                undone.add(snapshot.undoes)
            elif snapshot.ids or set(versions.changed_paths(*reading.sides(history, snapshot))) - _LOGS:
                return snapshot
        commit = snapshot.parents[0]
    return None
