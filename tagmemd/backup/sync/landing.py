"""Writes a planned merge into the library's files, with as little as possible done under the write lock."""

from tagmemd.backup.rows import entries_after
from tagmemd.backup.sync.planning import Plan
from tagmemd.engine import story
from tagmemd.engine.cards import USAGE
from tagmemd.engine.entry import Entry
from tagmemd.engine.layout import CSV, DICTIONARY, LEDGER, MISSES, read_if_present
from tagmemd.engine.library import Capture, Library
from tagmemd.engine.set_aside import set_aside
from tagmemd.engine.table import Table
from tagmemd.messages import say

_MOST_APPENDED = 20
_LOGS = (LEDGER, USAGE, MISSES)


class Landing:
    """`table` was the library's when `capture` was taken. Rows and uses appended since follow the merge."""

    def __init__(self, library: Library, table: Table, capture: Capture, plan: Plan) -> None:
        self._library = library
        self._table = table
        self._capture = capture
        self._plan = plan
        before, after = capture.files[CSV], plan.merged.files[CSV]
        # The commonest arrival is a few new rows, which need no rewrite of the file.
        added = [row.entry for row in plan.rows[:_MOST_APPENDED] if row.before is None]
        self._appends = after == before + library.file.form.render_rows(added)
        entries = None if self._appends else entries_after(before, after, table.by_id, plan.rows)
        # A stray quote would hide the rows after it.
        self._entries = entries if entries is not None and len(entries) == plan.count else None

    def files(self) -> dict[str, bytes | None] | None:
        """What is to be written, or None if the plan was overtaken. Call it under the write lock."""
        library, plan = self._library, self._plan
        # What was written meanwhile may name an id that the merge changes.
        if library.serial != self._capture.serial and plan.merged.rows.new_ids:
            return None
        if any(row.before is None and row.entry.id in library.table.by_id for row in plan.rows):
            return None
        files = dict(plan.changed)
        if self._appends:
            files.pop(CSV, None)
        elif library.table is not self._table or (self._late_rows() and self._entries is None):
            return None
        else:
            files[CSV] = plan.merged.files[CSV] + library.file.form.render_rows(self._late_rows())
        for path in files.keys() - {CSV}:
            was, found = self._capture.files.get(path), read_if_present(library.layout.root / path)
            merged = files[path]
            if path == DICTIONARY and library.dictionary_file.problem:
                set_aside(library.state, "tags.schema.json", found or b"")
            elif path in _LOGS and was and found and merged and _takes_tail(was, found, merged):
                files[path] = merged + found[len(was) :]
            elif found != was:
                return None
        return files

    def write(self, files: dict[str, bytes | None]) -> None:
        library, plan = self._library, self._plan
        if self._entries is not None:
            library.commit_as(self._entries + self._late_rows(), plan.rows, files, plan.label)
            return
        # After a kill among these, the next merge finds the same ids on both sides and adds the rest.
        for row in plan.rows if self._appends else ():
            label = say("sync.arrived", id=story.some([row.entry.id]), title=story.title(row.entry))
            library.commit([row], label, "sync")
        if files:
            library.replace(files, plan.label, "sync")

    def _late_rows(self) -> list[Entry]:
        return self._table.entries[self._capture.count :]


def _takes_tail(was: bytes, found: bytes, merged: bytes) -> bool:
    return found.startswith(was) and was.endswith(b"\n") and merged.endswith(b"\n")
