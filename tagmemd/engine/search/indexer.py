"""Keeps the index in step with the documents, on a thread of its own that sleeps while nothing changes."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

from tagmemd.engine.search.document import Reader
from tagmemd.engine.search.store import DamagedIndex, Store, erase
from tagmemd.engine.search.view import MOST_DRAFTS, Draft, View

log = logging.getLogger(__name__)

# A commit syncs a dozen files, so changes wait this long for company, unless this many are waiting.
_PATIENCE_SECONDS = 1.0
_ENOUGH = 250
_BATCH = 10_000
_SLICE = 250
_LATEST = 20
_TRIES_ON_DISK = 2
_CLOSING_SECONDS = 1.0


class Indexer:
    def __init__(self, folder: Path, keys: Callable[[], Iterable[str]], read: Reader, version: str) -> None:
        self._folder = folder
        self._keys = keys
        self._read = read
        self._version = version
        self._store = Store()
        self._snapshot = self._store.snapshot()
        self._drafts: dict[str, Draft] = {}
        self._closing = False
        self._failures = 0
        # Guards the snapshot, the drafts and the version, and is never held for slow work.
        self._state = threading.Condition()
        # Held while the store is opened, changed or replaced.
        self._work = threading.Lock()
        # tantivy gives up the interpreter for each document. Beside a busy search the indexer would
        # wait milliseconds to get it back, so the two take turns.
        self._turn = threading.Lock()
        self._ready = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(version,), name="indexer", daemon=True)
        self._thread.start()

    def touch(self, keys: Iterable[str], version: str) -> None:
        drafts = {key: Draft(key, self._read) for key in keys}
        with self._state:
            waiting = len(self._drafts)
            self._drafts.update(drafts)
            self._version = version
            if not waiting or len(self._drafts) >= _ENOUGH:
                self._state.notify_all()

    def view(self) -> View:
        self._ready.wait()
        with self._state:
            snapshot, drafts = self._snapshot, self._drafts.copy()
        return View(snapshot, drafts, self._turn)

    def quick_view(self) -> View:
        """For the write path, which cannot wait: during a big change it sees only the latest drafts."""
        with self._state:
            calm = len(self._drafts) <= MOST_DRAFTS
            drafts = self._drafts.copy() if calm else dict(islice(reversed(self._drafts.items()), _LATEST))
            snapshot = self._snapshot
        return View(snapshot, drafts, self._turn)

    def is_settled(self) -> bool:
        return self._ready.is_set() and not self._drafts and not self._work.locked()

    def rebuild(self) -> None:
        self._ready.wait()
        with self._work:
            self._start_over()

    def close(self) -> None:
        with self._state:
            self._closing = True
            self._state.notify_all()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self, version: str) -> None:
        try:
            with self._work:
                self._open(version)
        finally:
            self._ready.set()
        self._catch_up()
        while not self._closing:
            with self._state:
                self._state.wait_for(lambda: self._drafts or self._closing)
                self._state.wait_for(lambda: len(self._drafts) >= _ENOUGH or self._closing, _PATIENCE_SECONDS)
            self._catch_up()
            if self._failures > _TRIES_ON_DISK:
                time.sleep(_PATIENCE_SECONDS * self._failures)
        self._catch_up()

    def _open(self, version: str) -> None:
        try:
            store = Store(self._folder)
            self._adopt(store, checked=store.is_at(version))
        except DamagedIndex as error:
            log.warning("the search index could not be opened (%s) and is built again", error)
            self._start_over()

    def _start_over(self) -> None:
        # With the old files let go of first, Windows can remove them.
        self._adopt(Store())
        erase(self._folder)
        try:
            if self._failures < _TRIES_ON_DISK:
                self._adopt(Store(self._folder), checked=True)
                return
        except DamagedIndex:
            erase(self._folder)
        log.warning("the search index cannot be saved and is kept in memory until the next start")

    def _adopt(self, store: Store, *, checked: bool = False) -> None:
        """Switch to another store. Unless it is `checked`, each document that it lacks becomes a draft."""
        snapshot = store.snapshot()
        drafts = {}
        if not checked:
            digests = snapshot.digests()
            for key in self._keys():
                digest = digests.pop(key, None)
                if digest is None or not (document := self._read(key)) or digest != document.digest():
                    drafts[key] = Draft(key, self._read)
            drafts.update((key, Draft(key, self._read)) for key in digests)
        with self._state:
            for key, draft in self._drafts.items():
                draft.overtaken = snapshot.size > 0 and snapshot.holds(key)
            self._store, self._snapshot, self._drafts = store, snapshot, self._drafts | drafts
            self._state.notify_all()

    def _catch_up(self) -> None:
        with self._work:
            try:
                self._commit_batch()
            except DamagedIndex as error:
                log.warning("the search index could not be written (%s) and is built again", error)
                self._failures += 1
                self._start_over()

    def _commit_batch(self) -> None:
        with self._state:
            batch = list(islice(self._drafts.items(), _BATCH))
        for start in range(0, len(batch), _SLICE):
            if self._closing and start >= MOST_DRAFTS:
                del batch[start:]
                break
            with self._turn:
                part = batch[start : start + _SLICE]
                self._store.put(((key, draft.document()) for key, draft in part), self._snapshot)
            # Locks are not fair: without a pause, a waiting search would never get its turn.
            time.sleep(0.001)
        self._store.commit()
        snapshot = self._store.snapshot()
        with self._state:
            self._snapshot = snapshot
            for key, draft in batch:
                if self._drafts[key] is draft:
                    del self._drafts[key]
                else:
                    self._drafts[key].overtaken = True
            settled, version = not self._drafts, self._version
        if settled:
            self._store.stamp(version)
            self._failures = 0
