"""A bare repository in a folder. Versions go straight into its one compact pack, so it needs no upkeep."""

import time
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.file import FileLocked
from dulwich.objects import ObjectID
from dulwich.refs import HEADREF, Ref
from dulwich.repo import Repo

from tagmemd import durable
from tagmemd.backup.compaction.objects import Unreadable
from tagmemd.backup.compaction.repack import copy_history
from tagmemd.backup.compaction.versions import Version
from tagmemd.backup.sync.remote import MAIN, Rejected
from tagmemd.errors import Refusal
from tagmemd.messages import say

# Git holds a ref's lock for an instant, so one that stays this long belongs to a killed process.
_LOCK_SECONDS = 3
_LITTER = {".DS_Store", "desktop.ini", "Thumbs.db"}


class Folder:
    def __init__(self, path: Path, repo_dir: Path) -> None:
        self._path = path
        self._repo_dir = repo_dir

    def is_unused(self) -> bool:
        if self._path.is_dir():
            return all(child.name in _LITTER for child in self._path.iterdir())
        return self._path.parent.is_dir() and not self._path.exists()

    def create(self) -> None:
        """Only at set-up: later, an empty or missing folder is an unplugged drive."""
        self._path.mkdir(exist_ok=True)
        Repo.init_bare(self._path, default_branch=b"main").close()

    def fetch(self, haves: list[bytes]) -> bytes | None:
        with self._open() as repo:
            tip = repo.refs.follow(MAIN)[1]
        if tip and tip not in haves:
            try:
                copy_history(self._path, tip, self._repo_dir)
            except Unreadable:
                raise Refusal("OFFLINE", say("sync.folder_incomplete", path=self._path)) from None
        return tip

    def push(self, old: bytes | None, new: bytes, versions: list[Version]) -> None:
        with self._open() as repo:
            copy_history(self._repo_dir, new, self._path)
            if not self._move(repo, old, ObjectID(new)):
                raise Rejected(say("sync.remote_moved"))
            # `git init` may have pointed HEAD at `master`, which would leave a clone empty.
            if repo.refs.follow(HEADREF)[1] is None:
                repo.refs.set_symbolic_ref(HEADREF, Ref(MAIN))
        durable.sync_directory(self._path / "refs" / "heads")

    def _move(self, repo: Repo, old: bytes | None, new: ObjectID) -> bool:
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                if old is None:
                    return repo.refs.add_if_new(MAIN, new)
                return repo.refs.set_if_equals(MAIN, ObjectID(old), new)
            except FileLocked:
                if time.monotonic() > deadline:
                    (self._path / f"{MAIN.decode()}.lock").unlink(missing_ok=True)
                    deadline += _LOCK_SECONDS
                time.sleep(0.05)

    def _open(self) -> Repo:
        if (self._path / ".git").exists() or self._path.name == ".git":
            raise Refusal("NOT_BARE", say("sync.not_bare", path=self._path))
        try:
            return Repo(self._path)
        except (NotGitRepository, NotADirectoryError):
            if self._path.exists() and not self.is_unused():
                raise Refusal("NOT_BARE", say("sync.not_bare", path=self._path)) from None
            raise Refusal("OFFLINE", say("sync.folder_missing", path=self._path)) from None
