"""Writes a merge into the library and the history. A kill between the two is mended by `recover`."""

from contextlib import nullcontext

from dulwich.objects import Commit

from tagmemd.alerts import Action
from tagmemd.backup.history import History
from tagmemd.backup.rows import changed_rows
from tagmemd.backup.sync.planning import Arrival, Plan
from tagmemd.backup.sync.state import StateFile
from tagmemd.engine import story
from tagmemd.engine.change import RowChange
from tagmemd.engine.layout import CARDS, CSV, DICTIONARY, read_if_present
from tagmemd.engine.library import Capture
from tagmemd.engine.merging.dictionary import CONFLICTS
from tagmemd.engine.set_aside import set_aside
from tagmemd.errors import Refusal
from tagmemd.messages import say

# Fewer removals than this are another machine's everyday tidying, unless they are most of the library.
_MASS_DELETION = 5
_MOST_APPENDED = 20


class Receiver:
    def __init__(self, history: History, state: StateFile) -> None:
        self._history = history
        self._library = history.library
        self._repository = history.repository
        self._state = state

    def receive(self, arrival: Arrival) -> Plan:
        # The merge is worked out while writes go on. Only if they keep overtaking it do they wait for it.
        for lock in (nullcontext, nullcontext, self._library.writing, self._library.writing):
            with lock():
                tip = self._history.snapshot()
                capture = self._library.capture()
                plan = arrival.plan(capture)
                commit = self._commit(arrival, plan, tip)
                if self._apply(capture, plan, tip, commit):
                    self._report(arrival, plan, tip, commit)
                    return plan
        raise Refusal("BUSY", say("sync.busy"))

    def recover(self) -> None:
        """If a merge reached the files but not the history, record it: merging again would count uses twice."""
        if not self._state.current.applying:
            return
        before, merge = self._state.current.applying
        old, new = self._repository.files(before), self._repository.files(merge)
        capture = self._library.capture()
        # The other files change together, and never before the rows.
        paths = {path for path in {*old, *new} - {CSV} if old.get(path) != new.get(path)} or {CSV}
        if any(
            _came_from_merge(*(side.get(path, b"") for side in (old, new, capture.files))) for path in paths
        ):
            self._history.snapshot()
            with self._repository.lock:
                tip = self._repository.tip() or before
                if not self._repository.descends(tip, merge):
                    files = self._repository.files(tip)
                    commit = self._history.write_commit(
                        files, capture.count, say("sync.finished"), [tip, merge]
                    )
                    self._history.advance(tip, commit, files)
        self._state.update(applying=[])

    def undo_deletion(self) -> dict[str, int]:
        """Bring back what the last alerted merge removed, and nothing else."""
        if not self._state.current.deletion:
            raise Refusal("NOTHING_TO_UNDO", say("sync.nothing_to_undo"))
        old, new = map(self._repository.files, self._state.current.deletion)
        changes = changed_rows(old[CSV], new[CSV]) or []
        with self._library.writing() as table:
            rows = [
                RowChange(None, was) for was, now in changes if was and not now and was.id not in table.by_id
            ]
            root = self._library.layout.root
            files = {path: old[path] for path in old.keys() - new.keys() if not (root / path).exists()}
            self._library.commit(rows, say("sync.undo_label", count=len(rows)), "restore", files)
        self._state.update(deletion=[])
        self._library.alerts.clear("SYNC_DELETED")
        return {"entries": len(rows), "files": len(files)}

    def _commit(self, arrival: Arrival, plan: Plan, tip: str) -> str:
        """The remote's own commit where that is the result, so that machines at rest make no new ones."""
        files = plan.merged.files
        # A merge of ours makes a deletion one step for `tagmemd undo`, however many commits it took there.
        if arrival.bases == [tip] and files == arrival.files and not _is_alarming(arrival, plan):
            with self._repository.objects() as objects:
                tree = objects.read(arrival.theirs, Commit).tree.decode()
            if not arrival.by_hand or self._repository.write_tree(files) == tree:
                return arrival.theirs
        return self._history.write_commit(files, plan.count, _label(plan), [tip, arrival.theirs])

    def _apply(self, capture: Capture, plan: Plan, tip: str, commit: str) -> bool:
        library = self._library
        with library.writing() as table, self._repository.lock:
            appends = self._only_appends(capture, plan)
            # New rows can go after whatever was written meanwhile. Anything else needs the rows as they were.
            fits = appends and not any(row.entry.id in table.by_id for row in plan.rows)
            if not (fits or library.serial == capture.serial) or self._repository.tip() != tip:
                return False
            for path in plan.changed.keys() - {CSV}:
                found = read_if_present(library.layout.root / path)
                if path == DICTIONARY and library.dictionary_file.problem:
                    set_aside(library.state, "tags.schema.json", found or b"")
                elif found != capture.files.get(path):
                    return False
            self._state.update(applying=[tip, commit])
            try:
                self._write(plan, appends)
            except (Refusal, OSError):
                self.recover()
                raise
            self._history.advance(tip, commit, plan.merged.files)
            self._state.update(applying=[])
        return True

    def _only_appends(self, capture: Capture, plan: Plan) -> bool:
        """The commonest arrival is a few new rows, which need not hold writes up for a rewrite of the file."""
        added = [row.entry for row in plan.rows[:_MOST_APPENDED] if row.before is None]
        return plan.merged.files[CSV] == capture.files[CSV] + self._library.file.form.render_rows(added)

    def _write(self, plan: Plan, appends: bool) -> None:
        changed = dict(plan.changed)
        if appends:
            changed.pop(CSV, None)
            # After a kill among these, the next merge finds the same ids on both sides and adds the rest.
            for row in plan.rows:
                label = say("sync.arrived", id=story.some([row.entry.id]), title=story.title(row.entry))
                self._library.commit([row], label, "sync")
        if changed:
            self._library.replace(changed, _label(plan), "sync")

    def _report(self, arrival: Arrival, plan: Plan, tip: str, commit: str) -> None:
        alerts, merged = self._library.alerts, plan.merged
        if faults := arrival.vetted.faults:
            for path in faults.keys() & arrival.files.keys():
                set_aside(self._library.state, f"remote-{path.rpartition('/')[2]}", arrival.files[path])
            text = say("sync.remote_damaged", commit=arrival.theirs[:8], cause=" ".join(faults.values()))
            alerts.post("SYNC_REMOTE_DAMAGED", text, again=True)
        if _is_alarming(arrival, plan):
            self._state.update(deletion=[tip, commit])
            entries, cards = _removed(plan)
            undo = Action(label=say("sync.undo"), path="/sync/undo")
            alerts.post(
                "SYNC_DELETED", say("sync.deleted", entries=entries, cards=cards), action=undo, again=True
            )
        if merged.clashing_keys:
            text = say("sync.dictionary_clash", keys=", ".join(merged.clashing_keys[:5]), list=CONFLICTS)
            alerts.post("SYNC_DICTIONARY_CLASH", text, again=True)
        if merged.copies:
            alerts.post(
                "SYNC_FILE_CLASH", say("sync.file_clash", paths=", ".join(merged.copies[:5])), again=True
            )


def _label(plan: Plan) -> str:
    return say("sync.label", rows=len(plan.rows), files=len(plan.changed.keys() - {CSV}))


def _removed(plan: Plan) -> tuple[int, int]:
    """Entries and cards. A row that only changed its id is not gone."""
    new_ids = plan.merged.rows.new_ids
    gone = (path for path, data in plan.changed.items() if data is None and path.startswith(CARDS))
    entries = sum(row.after is None and row.entry.id not in new_ids for row in plan.rows)
    return entries, sum(path.endswith("/SKILL.md") for path in gone)


def _is_alarming(arrival: Arrival, plan: Plan) -> bool:
    entries, cards = _removed(plan)
    return entries + cards >= (1 if arrival.by_hand else _MASS_DELETION) or entries > max(plan.count, 1)


def _came_from_merge(old: bytes, new: bytes, now: bytes) -> bool:
    """Rows and uses may have been appended since."""
    return old != new and now.startswith(new) and (len(new) > len(old) or not now.startswith(old))
