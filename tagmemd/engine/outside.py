"""Decides what a file that someone else saved means for the library. Touches no file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from tagmemd.engine.change import compare
from tagmemd.engine.entry import COLUMNS, Entry
from tagmemd.engine.journal import Step
from tagmemd.engine.mangling import unmangled
from tagmemd.engine.merge import merge_rows, sealed
from tagmemd.engine.sheet import Sheet
from tagmemd.engine.table import Table

# Fewer rows than this are a deliberate delete even when they are most of a small library.
_FEWEST_FOR_A_WIPE = 5


@dataclass
class Verdict:
    entries: list[Entry]
    # Rows whose recent changes the file lacked, although they had reached the CSV.
    rescued: list[str]
    # Whether the file came from an earlier version than the last.
    stale: bool
    # Too many rows are gone for anyone to have meant it.
    wiped: bool


def judge(ours: Table, sheet: Sheet, steps: Sequence[Step], new_id: Callable[[Entry], str]) -> Verdict:
    theirs = as_meant(ours, sheet)
    by_id = {entry.id: entry for entry in theirs}
    undone, pending = _trace(ours.by_id, by_id, steps)
    base = [entry for entry in (ours.by_id | undone).values() if entry]
    merged = merge_rows(base, ours.entries, theirs, new_id)
    typed = {row: entry.id for row, entry in [*merged.twins, *merged.added]}
    position = {typed.get(entry, entry.id): at for at, entry in enumerate(theirs)}
    entries = sorted(merged.entries, key=lambda entry: position.get(entry.id, len(theirs)))
    entries = sealed(entries, compare(ours.entries, entries))

    now = {entry.id: entry for entry in entries}
    expected = pending | {twin.id for _, twin in merged.twins}
    rescued = [key for key in reversed(undone) if key not in expected and now.get(key) != by_id.get(key)]
    return Verdict(entries, rescued, bool(undone), is_wipe(base, theirs))


def is_wipe(base: Sequence[Entry], theirs: Sequence[Entry]) -> bool:
    gone = len({entry.id for entry in base} - {entry.id for entry in theirs})
    return gone > len(base) / 2 and (gone >= _FEWEST_FOR_A_WIPE or not theirs)


def as_meant(ours: Table, sheet: Sheet) -> list[Entry]:
    """The file's rows without a spreadsheet's mangling, and our version of each damaged one."""
    # A copy from before the header was widened has no place for these cells; that does not clear them.
    absent = [column for column in COLUMNS if column not in sheet.header]
    theirs = []
    for entry in sheet.entries:
        mine = ours.by_id.get(entry.id)
        if mine and mine != entry:
            theirs.append(unmangled(mine, entry.with_cells({column: mine.cell(column) for column in absent})))
        else:
            theirs.append(mine or entry)
    present = {entry.id for entry in theirs}
    for damage in sheet.damage:
        if damage.id in ours.by_id and damage.id not in present:
            present.add(damage.id)
            theirs.insert(damage.row - 1, ours.by_id[damage.id])
    return theirs


def _trace(
    ours: Mapping[str, Entry], theirs: Mapping[str, Entry], steps: Sequence[Step]
) -> tuple[dict[str, Entry | None], set[str]]:
    """The rows as they were in the version that `theirs` came from, and the ids of pending changes."""
    versions: dict[str, Entry | None] = {}
    passed: list[dict[str, Entry | None]] = []
    pending: set[str] = set()
    depth, certain = 0, False
    for step in steps:
        now = {key: versions.get(key, ours.get(key)) for key in step.undo}
        before = {key: _undo(now[key], cells) for key, cells in step.undo.items()}
        before = {key: entry for key, entry in before.items() if entry != now[key]}
        seen = any(_shows(theirs.get(key), entry, now[key]) for key, entry in before.items())
        adds = any(entry is None for entry in before.values())
        if step.route == "pending":
            seen = False
            pending |= before.keys()
        # A row that the file has proves that it is no older. A changed cell may have been changed back since.
        if seen and adds and step.route == "written":
            break
        versions |= before
        if seen and adds:
            passed.append({})
        else:
            passed.append(before)
        if not seen and (adds or step.route == "pending"):
            depth, certain = len(passed), True
        elif (not seen or adds) and depth == len(passed) - 1:
            depth += 1
    undone = {key: entry for before in passed[:depth] for key, entry in before.items()}
    # Nobody saves just to change nothing: if taking back our change is the only edit, it is meant.
    if not certain and {key: entry for key, entry in {**ours, **undone}.items() if entry} == theirs:
        return {}, pending
    return undone, pending


def _undo(entry: Entry | None, cells: Mapping[str, str] | None) -> Entry | None:
    if cells is None or (entry is None and "id" not in cells):
        return None
    return (entry or Entry()).with_cells(cells)


def _shows(theirs: Entry | None, before: Entry | None, after: Entry | None) -> bool:
    """Whether their row has our change in it."""
    if theirs is None or after is None:
        return theirs is after
    if before is None:
        return not _is_another_memory(after, theirs)
    return any(theirs.cell(c) == cell for c, cell in after.cells().items() if cell != before.cell(c))


def _is_another_memory(ours: Entry, theirs: Entry) -> bool:
    """Someone typed a row with the next id while we gave that id away, as opposed to editing our row."""
    if ours.content == theirs.content:
        return False
    differing = {column for column, cell in ours.cells().items() if theirs.cell(column) != cell}
    if len(differing) < 3 and not differing & {"环境", "原因"}:
        return False
    return SequenceMatcher(None, ours.content[:400], theirs.content[:400], autojunk=False).ratio() < 0.6
