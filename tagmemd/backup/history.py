"""The always-on record of a library: each settled change becomes a verified commit."""

import logging
import os
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from dulwich.objects import Commit

from tagmemd import durable
from tagmemd.backup import story
from tagmemd.backup.objects import Damaged
from tagmemd.backup.repository import Repository
from tagmemd.backup.rowcache import RowCache
from tagmemd.backup.rows import changed_rows
from tagmemd.backup.timeline import Timeline
from tagmemd.engine.change import Change, RowChange
from tagmemd.engine.layout import CSV
from tagmemd.engine.library import Library
from tagmemd.errors import Refusal, from_os_error
from tagmemd.messages import say
from tagmemd.signals import Signal

log = logging.getLogger(__name__)

SETTLE_SECONDS = 2.0
MOST_BEHIND_SECONDS = 30.0
# A snapshot parses at most this much to say which rows it changes.
_MOST_PARSED = 4 << 20


class History:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.dir = library.state / "history"
        self.repository = Repository(self.dir)
        self.timeline = Timeline(self.repository)
        self.cache = RowCache(library.state / "history-cache.sqlite")
        # Announces each new tip, with the repository's lock held.
        self.snapshotted: Signal[str] = Signal()
        # Held by whatever deletes or copies object files: compaction, backup, repair and purge.
        self.upkeep = threading.RLock()
        self._rewrites = library.state / "history-rewritten"
        self._wake = threading.Condition()
        self._stories: list[tuple[int, str]] = []
        self._due: float | None = None
        self._latest_due = 0.0
        self._closing = False
        self._serial = -1
        self._follower = threading.Thread(target=self._follow, name="history", daemon=True)

    def start(self) -> None:
        self.library.changed.connect(self._note)
        self.library.checkpoint = self._checkpoint
        self._plan(0)
        self._follower.start()

    def close(self) -> None:
        with self._wake:
            self._closing = True
            self._wake.notify()
        if self._follower.is_alive():
            self._follower.join()

    def snapshot(self, label: str = "", *, always: bool = False, undoes: str = "") -> str:
        """Commit the library as it is, and return the newest commit. `always` records even a bare label."""
        capture = self.library.capture()
        try:
            with self.repository.lock:
                tip = self.repository.tip()
                # A later capture may have been committed while this one waited for the lock.
                if tip is None or capture.serial >= self._serial:
                    tip = self._commit(capture.files, capture.count, capture.serial, label, always, undoes)
                elif always:
                    tip = self._commit(
                        self.repository.files(tip), capture.count, self._serial, label, True, ""
                    )
        except OSError as error:
            raise from_os_error(error) from error
        self.library.alerts.clear("SNAPSHOT_FAILED")
        return tip

    def write_commit(self, files: Mapping[str, bytes], count: int, label: str, parents: Sequence[str]) -> str:
        """A verified commit with a snapshot's trailers, such as a merge. `advance` makes it the tip."""
        return self._write(self.repository.write_tree(files), files, count, label, [], parents, "")

    def advance(self, expected: str | None, commit: str, files: Mapping[str, bytes] | None = None) -> bool:
        """Move the tip forward, unless it is no longer `expected`."""
        with self.repository.lock:
            moved = self.repository.advance(expected, commit, files)
            if moved and commit != expected:
                self.snapshotted.announce(commit)
            return moved

    def accept_rewrite(self, commit: str) -> None:
        """Make `commit` the whole history. The next backup drops what this repository no longer holds."""
        with self.repository.lock:
            durable.replace(self._rewrites, os.urandom(8).hex().encode())
            self.cache.forget()
            self.repository.force(commit)
            self.timeline.forget()
            self.snapshotted.announce(commit)

    def generation(self) -> str:
        """Changes with each rewrite."""
        return self._rewrites.read_text("ascii") if self._rewrites.exists() else ""

    def _checkpoint(self, label: str) -> str:
        # What is pending has a story of its own, which says more than "before ...".
        return self.snapshot("" if self._stories else label)

    def _commit(
        self, files: Mapping[str, bytes], count: int, serial: int, label: str, always: bool, undoes: str
    ) -> str:
        self.repository.prepare()
        stories = [text for number, text in self._stories if number <= serial]
        parents = self.repository.heads()
        tip = parents[0] if parents else None
        tree = self.repository.write_tree(files)
        commit = tip
        if commit is None or always or len(parents) > 1 or tree != self._tree(commit):
            if not (label.strip() or stories):
                label = say("history.found_changed" if tip else "history.first")
            commit = self._write(tree, files, count, label, stories, parents, undoes)
        self.advance(tip, commit, files)
        self._serial = serial
        del self._stories[: len(stories)]
        return commit

    def _write(
        self,
        tree: str,
        files: Mapping[str, bytes],
        count: int,
        label: str,
        stories: Sequence[str],
        parents: Sequence[str],
        undoes: str,
    ) -> str:
        stamps = [""]
        with suppress(Damaged):
            stamps += [self.timeline.get(parent).stamp for parent in parents]
        rows = self._rows_since(parents[0] if parents else None, files.get(CSV, b""))
        trailers = {"Stamp": story.next_stamp(max(stamps), datetime.now()), "Entries": str(count)}
        trailers |= story.row_trailers(rows) | {"Undoes": undoes}
        if not parents:
            trailers["Rows"] = f"+{count} ~0 -0"
        commit = self.repository.write_commit(tree, story.compose(label, stories, trailers), parents)
        if rows:
            self.cache.keep(commit, rows)
        return commit

    def _rows_since(self, commit: str | None, csv: bytes) -> list[RowChange] | None:
        # A snapshot matters most when the last one is damaged, so that only costs it these trailers.
        with suppress(Refusal), self.repository.objects() as objects:
            blob = objects.blobs(commit).get(CSV) if commit else None
            return changed_rows(objects.blob(blob, CSV) if blob else b"", csv, limit=_MOST_PARSED)
        return None

    def _tree(self, commit: str) -> str | None:
        with suppress(Damaged), self.repository.objects() as objects:
            return objects.read(commit, Commit).tree.decode()
        return None

    def _note(self, change: Change) -> None:
        self._stories.append((self.library.serial, change.label))
        self._plan(SETTLE_SECONDS)

    def _plan(self, delay: float) -> None:
        with self._wake:
            now = time.monotonic()
            if self._due is None:
                self._latest_due = now + MOST_BEHIND_SECONDS - SETTLE_SECONDS
            # The follower is woken only to act sooner, so a burst of writes costs it nothing.
            if self._due is None or now + delay < self._due:
                self._wake.notify()
            self._due = min(now + delay, self._latest_due)

    def _follow(self) -> None:
        while self._wait():
            try:
                if self.library.ready:
                    self.snapshot()
            except Exception as error:
                if not isinstance(error, Refusal):
                    log.exception("a snapshot failed")
                self.library.alerts.post("SNAPSHOT_FAILED", say("history.failed", cause=error), urgent=True)
                if self._closing:
                    return
                self._plan(MOST_BEHIND_SECONDS)

    def _wait(self) -> bool:
        """Sleep until a snapshot is due. False when closing with nothing pending."""
        with self._wake:
            while not self._closing and (self._due is None or self._due > time.monotonic()):
                self._wake.wait(None if self._due is None else self._due - time.monotonic())
            pending, self._due = self._due is not None, None
            return pending
