"""Takes back one change, and leaves everything that happened since."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from tagmemd.backup import reading, story, versions
from tagmemd.backup.history import History
from tagmemd.backup.story import LOGS, Snapshot
from tagmemd.backup.versions import Version
from tagmemd.engine.change import RowChange
from tagmemd.engine.layout import CSV
from tagmemd.engine.story import some, title
from tagmemd.errors import Refusal
from tagmemd.messages import say

_MOST_SHOWN = 50


class _Target(NamedTuple):
    snapshot: Snapshot
    # Only these rows of it, if any are given.
    ids: Sequence[str]
    # What the undo's own snapshot records, so that the next undo goes further back.
    mark: str
    # Without `ids`: all of it but these rows.
    but: frozenset[str] = frozenset()


class _Reversal(NamedTuple):
    rows: list[RowChange]
    files: dict[str, bytes | None]
    # Ids and paths whose last change is another one.
    skipped: list[str]


def undo(
    history: History, stamp: str = "", ids: Sequence[str] = (), *, dry_run: bool = False
) -> dict[str, Any]:
    """With `ids`, only those rows. With neither those nor a `stamp`, each undo goes one change further back."""
    library = history.library
    with library.writing(allow_damage=True):
        library.snapshot_first(say("history.before_restore"))
        target = _target(history, stamp, [reading.known_id(history, typed) for typed in ids])
        rows, files, skipped = _reverse(history, target)
        if not (rows or files):
            stamp = target.snapshot.stamp
            text = (
                say("history.changed_since", stamp=stamp)
                if skipped
                else say("history.changed_nothing", stamp=stamp)
            )
            raise Refusal("NOTHING_TO_UNDO", text, skipped=skipped[:_MOST_SHOWN])
        what, commit = target.snapshot.label, None
        if target.ids and (target.but or target.snapshot.steps != (tuple(target.ids),)):
            what = f"{some([row.entry.id for row in rows])}: {title(rows[0].entry)}"
        if not dry_run:
            label = say("history.undone", label=what)
            if CSV in files:
                library.replace(files, label)
            else:
                library.commit(rows, label, "restore", files)
            commit = history.try_snapshot(undoes=target.mark)
    return {
        "ok": True,
        "dryRun": dry_run,
        "undone": target.snapshot.view() | {"label": what},
        "commit": commit,
        "counts": story.tally(rows) | {"files": len(files.keys() - {CSV} if rows else files)},
        "entries": [versions.describe_row(row) for row in rows[:_MOST_SHOWN]],
        "skipped": skipped[:_MOST_SHOWN],
    }


def _reverse(history: History, target: _Target) -> _Reversal:
    before, after = reading.sides(history, target.snapshot)
    # The present has just been committed.
    now = Version.of_commit(history.repository, history.repository.tip() or "")
    by_id, wanted = history.library.table.by_id, set(target.ids)
    # A CSV that has not changed since goes back byte for byte, with its order of rows and any damage.
    is_exact = not (wanted or target.but) and CSV in before.ids and now.ids[CSV] == after.ids.get(CSV)
    reversal = _Reversal([], {}, [])
    changed = reading.rows_of(history, target.snapshot)
    for row in changed:
        if row.entry.id in target.but or (wanted and row.entry.id not in wanted):
            continue
        if is_exact or by_id.get(row.entry.id) == row.after:
            reversal.rows.append(RowChange(row.after, row.before))
        else:
            reversal.skipped.append(row.entry.id)
    reversal.skipped.extend(sorted(wanted - {row.entry.id for row in changed}))
    for path in () if wanted else versions.changed_paths(before, after):
        if path == CSV and not is_exact:
            continue
        if now.ids.get(path) == after.ids.get(path):
            reversal.files[path] = before.file(path)
        elif path not in LOGS:
            reversal.skipped.append(path)
    return reversal


def _target(history: History, stamp: str, ids: Sequence[str]) -> _Target:
    if stamp.strip():
        snapshots: Iterator[Snapshot] = iter([history.timeline.find(stamp)])
    else:
        snapshots = (snapshot for entry_id in ids[:1] for snapshot, _ in reading.events(history, entry_id))
    named = (_Target(snapshot, ids, "" if ids else snapshot.commit) for snapshot in snapshots)
    found = next(named if stamp.strip() or ids else _standing(history), None)
    if not (found and found.snapshot.parents):
        raise Refusal("NOTHING_TO_UNDO", say("history.nothing_to_undo"))
    return found


def _standing(history: History) -> Iterator[_Target]:
    """The changes made to this copy that are no undo and have not been undone, newest first."""
    undone = set()
    commit = history.repository.tip()
    while commit and (snapshot := history.timeline.get(commit)).parents:
        steps = snapshot.beside or snapshot.steps or ()
        if commit in undone:
            pass
        elif snapshot.undoes:
            undone.add(snapshot.undoes)
        elif len(steps) > 1:
            listed = frozenset(chain.from_iterable(steps))
            parts = (
                _Target(snapshot, step, f"{commit}/{number}", listed.difference(step))
                for number, step in enumerate(steps, 1)
            )
            yield from reversed([part for part in parts if part.mark not in undone])
        elif steps or set(versions.changed_paths(*reading.sides(history, snapshot))) - LOGS:
            yield _Target(snapshot, (), commit)
        commit = snapshot.parents[0]
