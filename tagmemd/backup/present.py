"""The library's files as they are now, read only where they may have changed since the last look."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tagmemd.backup.content import PIECE, Content, OnDisk
from tagmemd.backup.objects import object_id
from tagmemd.backup.versions import Version
from tagmemd.engine.cards.card import USAGE
from tagmemd.engine.change import Change
from tagmemd.engine.layout import CARDS, CSV, DICTIONARY, INDEX, LEDGER, MISSES, read_if_present, signature
from tagmemd.engine.library import Library
from tagmemd.errors import Refusal
from tagmemd.messages import say

# A file can change again without a new time while its clock stands still, which on FAT is for two seconds.
_SETTLED_NS = 2 * 10**9


class Moved(Refusal):
    """A file that had lain still was changed after the look."""

    def __init__(self) -> None:
        super().__init__("BUSY", say("history.moved"))


@dataclass(frozen=True)
class Look:
    files: Version
    count: int
    # Rises with each change, so a later look has a higher one.
    serial: int


class Present:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._root = f"{library.layout.root}{os.sep}"
        # For each card file that has lain still: a hash of its signature, and its id.
        self._still: dict[str, tuple[int, str]] = {}

    @contextmanager
    def look(self) -> Iterator[Look]:
        """Every tracked file, as of one moment."""
        library, root = self._library, self._library.layout.root
        ids: dict[str, str] = {}
        held: dict[str, Content] = {}
        # The library clears away files of such a name when it starts.
        spool = library.state / f".snapshot.tmp-{os.urandom(4).hex()}"
        overtaken: list[str] = []

        def note(change: Change) -> None:
            overtaken.extend(path for path in change.paths if path.startswith(CARDS))

        def load(path: str) -> Content:
            if path in held:
                return held[path]
            if (data := read_if_present(root / path)) is None or object_id(data) != ids[path]:
                self._still.pop(path, None)
                raise Moved
            return data

        library.changed.connect(note)
        try:
            # Thousands of cards take too long to look at while writes wait.
            self._read_cards(library.layout.card_files(), ids, held)
            with library.steady():
                library.require_ready()
                self._read_cards(set(overtaken), ids, held)
                small = {name: read_if_present(root / name) for name in (LEDGER, MISSES, INDEX)}
                held |= {name: data for name, data in small.items() if data is not None}
                held |= {DICTIONARY: library.dictionary.data, CSV: self._csv(spool)}
                count, serial = library.record_count, library.serial
            ids |= {path: object_id(content) for path, content in held.items()}
            self._still = {path: still for path, still in self._still.copy().items() if path in ids}
            yield Look(Version(ids, load), count, serial)
        finally:
            library.changed.disconnect(note)
            spool.unlink(missing_ok=True)

    def files(self) -> dict[str, bytes]:
        with self.look() as look:
            return {path: look.files.load(path)[:] for path in look.files.ids}

    def _read_cards(self, paths: Iterable[str], ids: dict[str, str], held: dict[str, Content]) -> None:
        """Only files that may well change again are held. The others are read again if they are needed."""
        settled = time.time_ns() - _SETTLED_NS
        for path in paths:
            found = signature(self._root + path)
            if (still := self._still.get(path)) and still[0] == hash(found):
                ids[path] = still[1]
                continue
            ids.pop(path, None)
            held.pop(path, None)
            with suppress(FileNotFoundError, NotADirectoryError), open(self._root + path, "rb", 0) as file:
                if found and max(found[0], found[3]) < settled and path != USAGE:
                    ids[path] = object_id(file.read())
                    self._still[path] = hash(found), ids[path]
                else:
                    held[path] = file.read()

    def _csv(self, spool: Path) -> Content:
        """A large one is copied aside, which writes wait for no longer than for reading it."""
        file = self._library.file
        with suppress(OSError):
            if file.tidy and file.path.stat().st_size > 4 * PIECE:
                shutil.copyfile(file.path, spool)
                if file.is_unchanged():
                    return OnDisk(spool)
        return file.read()
