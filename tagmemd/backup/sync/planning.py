"""Works out what the library becomes when the remote's commits are merged in. Changes nothing."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dulwich.objects import Commit

from tagmemd.backup.history import History
from tagmemd.backup.repository import Repository
from tagmemd.backup.rows import changed_rows
from tagmemd.backup.sync.abridging import merge_abridged
from tagmemd.backup.sync.graph import ancestry, merge_bases
from tagmemd.backup.sync.state import State
from tagmemd.backup.sync.vetting import Vetted, vet
from tagmemd.engine.change import RowChange
from tagmemd.engine.founding import starter_dictionary
from tagmemd.engine.layout import CARDS, CSV, DICTIONARY, INDEX
from tagmemd.engine.library import Capture
from tagmemd.engine.merging.files import Files, MergedFiles, beside, is_card, merge_files
from tagmemd.errors import Refusal
from tagmemd.messages import say

# What a host puts into a new repository. A remote that holds anything else is somebody's project.
_BOILERPLATE = re.compile(r"(readme|license|copying)(\.\w+)?|\.git(ignore|attributes|keep)", re.IGNORECASE)
_LONGEST_NAME = 255


@dataclass
class Plan:
    merged: MergedFiles
    # What changes here: rows, and files with None for a removed one.
    rows: list[RowChange]
    changed: dict[str, bytes | None]
    count: int

    @property
    def label(self) -> str:
        return say("sync.label", rows=len(self.rows), files=len(self.changed.keys() - {CSV}))

    @property
    def removed(self) -> int:
        """A row that only changed its id is not gone."""
        return sum(row.after is None and row.entry.id not in self.merged.rows.new_ids for row in self.rows)

    @property
    def cards(self) -> list[bytes | None]:
        """The new text of each card that changes; None for a removed one."""
        return [data for path, data in self.changed.items() if is_card(path)]


class Arrival:
    """The remote's commit `theirs`, which `repository` holds beside our own history."""

    def __init__(self, history: History, repository: Repository, theirs: str, state: State) -> None:
        self.theirs = theirs
        self._root = history.library.layout.root
        self._repository = repository
        self._parents = {each.commit: each.parents for each in history.timeline.snapshots()}
        # A purge with sync off replaces commits that the remote keeps. What they did is ours all the same.
        ours = [history.repository.tip(), history.generation() and state.left_at]
        self.new = self._read_new()
        self.bases = merge_bases(filter(None, ours), [theirs], self._parents_of)
        # The remote has lost commits that it once had.
        self.rewritten = state.seen is not None and state.seen not in ancestry([theirs], self._parents_of)
        by_hand = [name for name, commit in self.new.items() if not commit.committer.startswith(b"tagmemd <")]
        self.by_hand = theirs in by_hand
        # After a rebase, a squash or an amend, a row that is absent was not deleted, and a use is not new.
        self._distrusted = self.rewritten and bool(by_hand)
        self.files = repository.files(theirs)

    @property
    def vetted(self) -> Vetted:
        return self._versions[1]

    def plan(self, capture: Capture) -> Plan:
        (base, vetted), local = self._versions, capture.files
        remote = vetted.files
        if not self.bases:
            base = self._base_for_joining(capture, remote)
        # Ids that other machines know must stand: the remote's, unless it has lost the history that we shared.
        ours, theirs = (local, remote) if self.rewritten else (remote, local)
        separate = bool(self.bases) and not self._distrusted
        merged = merge_abridged(base, ours, theirs, separate=separate)
        merged.files = _placed(merged.files, local, self._root)
        changed = {
            path: merged.files.get(path)
            for path in {*local, *merged.files}
            if merged.files.get(path) != local.get(path)
        }
        rows = (changed_rows(local[CSV], merged.files[CSV]) or []) if CSV in changed else []
        grown = sum((row.before is None) - (row.after is None) for row in rows)
        return Plan(merged, rows, changed, capture.count + grown)

    def _read_new(self) -> dict[str, Commit]:
        found = {}
        with self._repository.objects() as objects:

            def parents(name: str) -> list[str]:
                found[name] = objects.read(name, Commit)
                return [parent.decode() for parent in found[name].parents]

            names = list(ancestry([self.theirs], parents, self._parents))
        self._parents |= {name: tuple(parent.decode() for parent in found[name].parents) for name in names}
        return found

    def _parents_of(self, commit: str) -> tuple[str, ...]:
        return self._parents.get(commit, ())

    @cached_property
    def _versions(self) -> tuple[Files, Vetted]:
        """The base, and theirs as far as it can be used."""
        if not self.bases and CSV not in self.files:
            with self._repository.objects() as objects:
                if not all(map(_BOILERPLATE.fullmatch, objects.blobs(self.theirs))):
                    raise Refusal("NOT_A_LIBRARY", say("sync.not_a_library"))
        base = self._common(self.bases)
        if self.by_hand or self._distrusted:
            return base, vet(base, self.files, keep_all=self._distrusted)
        return base, Vetted(self.files)

    def _common(self, bases: list[str]) -> Files:
        """After a rewind, two machines may have merged the same pair of commits. Their merge is the base."""
        files = self._repository.files(bases[0]) if bases else {}
        for at, other in enumerate(bases[1:], 1):
            earlier = merge_bases(bases[:at], [other], self._parents_of)
            both = merge_files(
                self._common(earlier), files, self._repository.files(other), separate=bool(earlier)
            )
            files = both.files
        return files

    def _base_for_joining(self, capture: Capture, remote: Files) -> Files:
        """Starter files, and those of a library without entries, give way to the other side's."""
        starters = {DICTIONARY: starter_dictionary(), INDEX: say("dictionary.index").encode()}
        base = {}
        for path, starter in starters.items():
            if path in remote and path in capture.files:
                if starter in (remote[path], capture.files[path]):
                    base[path] = starter
                elif not capture.count:
                    base[path] = capture.files[path]
        return base | ({} if capture.count or CSV not in remote else {CSV: capture.files[CSV]})


def _placed(files: Files, local: Files, root: Path) -> dict[str, bytes]:
    """Gives an arriving card file another name if its own cannot be written on every machine."""
    placed = {path: data for path, data in files.items() if path in local or not path.startswith(f"{CARDS}/")}
    folded = {path.casefold() for path in placed}
    leaving = {path.casefold(): path for path in local.keys() - files.keys()}
    for path in sorted(files.keys() - placed.keys()):
        # Where case is ignored, removing the old spelling would remove the new file too.
        if path.casefold() in leaving and (root / path).exists():
            placed[leaving.pop(path.casefold())] = files[path]
            continue
        top, *folders, name = path.split("/")
        for folder in folders:
            usable = _is_free(root / top, folder, as_folder=True)
            top += f"/{folder if usable else beside(folder, folder.encode())}"
        target = f"{top}/{name}"
        # Windows and macOS take names that differ only in case for one file.
        if target.casefold() in folded or not _is_free(root / top, name, as_folder=False):
            target = beside(target, files[path])
        placed[target] = files[path]
        folded.add(target.casefold())
    return placed


def _is_free(parent: Path, name: str, *, as_folder: bool) -> bool:
    if len(name.encode()) > _LONGEST_NAME:
        return False
    with suppress(OSError):
        if os.path.lexists(parent / name):
            return not (parent / name).is_symlink() and (parent / name).is_dir() == as_folder
    return True
