"""Git objects that are flushed and read back when written, and checked against their id when read."""

import glob
import hashlib
import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

from dulwich.errors import ApplyDeltaError, ChecksumMismatch, FileFormatException
from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from tagmemd import durable
from tagmemd.backup.chains import read_through_deltas
from tagmemd.backup.compaction import leftovers
from tagmemd.errors import Refusal
from tagmemd.messages import say

Kind = TypeVar("Kind", bound=ShaFile)
FILE, FOLDER = 0o100644, 0o040000
# Large files pass through in pieces of this size, so that none is held in memory a second time.
PIECE = 1 << 20
_STAGED = "tmp_tagmemd_"
# What dulwich raises on missing or mangled bytes. It checks the headers of packs with `assert`.
UNREADABLE = (
    ApplyDeltaError, AssertionError, ChecksumMismatch, FileFormatException, LookupError, OSError,
    OverflowError, StopIteration, TypeError, ValueError, struct.error, zlib.error,
)  # fmt: skip


class Damaged(Refusal):
    def __init__(self, git_dir: Path, what: str) -> None:
        super().__init__("HISTORY_DAMAGED", say("history.unreadable", dir=git_dir.parent, what=what))


def object_id(data: bytes, kind: str = "blob") -> str:
    digest = hashlib.sha1(f"{kind} {len(data)}\0".encode())
    digest.update(data)
    return digest.hexdigest()


def pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(PIECE):
            yield piece


def is_sound(loose: Path) -> bool:
    """Whether a loose object's file holds what its name promises."""
    digest, inflater = hashlib.sha1(), zlib.decompressobj()
    try:
        for piece in pieces(loose):
            digest.update(inflater.decompress(piece))
    except (OSError, zlib.error):
        return False
    return inflater.eof and not inflater.unused_data and digest.hexdigest() == loose.parent.name + loose.name


def put(git_dir: Path, target: Path, content: Iterable[bytes]) -> None:
    """Write a file whole or not at all. It is staged where neither `git status` nor `git fsck` looks."""
    staged = git_dir / f"{_STAGED}{os.getpid()}_{os.urandom(6).hex()}"
    try:
        with staged.open("xb") as file:
            file.writelines(content)
            file.flush()
            durable.sync_file(file.fileno())
        with suppress(OSError):
            # Stock git makes its objects read-only, and Windows will not replace such a file.
            target.chmod(target.stat().st_mode | 0o200)
        # Compaction and `git gc` remove empty folders, so a missing one is made just before each try.
        for _ in range(2):
            with suppress(FileNotFoundError):
                return durable.rename(staged, target)
            target.parent.mkdir(parents=True, exist_ok=True)
        return durable.rename(staged, target)
    finally:
        staged.unlink(missing_ok=True)


def sweep(git_dir: Path) -> None:
    """Remove what a killed process left: our staged files, and locks that no running git can still own."""
    for staged in git_dir.glob(f"{_STAGED}*"):
        if not staged.name.startswith(f"{_STAGED}{os.getpid()}_"):
            staged.unlink(missing_ok=True)
    for pattern in (f"{_STAGED}*", "*.lock", "refs/**/*.lock"):
        # Path.glob fails on a folder that packing removes while it looks.
        for name in glob.glob(pattern, root_dir=git_dir, recursive=True):
            if leftovers.age(git_dir / name) > 3600:
                (git_dir / name).unlink(missing_ok=True)


class Objects:
    """One repository's objects. Open it for each operation: packs stay mapped until it is closed."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self.store = DiskObjectStore(git_dir / "objects", delta_base_cache_limit=8 << 20)
        self._written: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(BufferError):
            self.store.close()
        for folder in self._written:
            durable.sync_directory(folder)

    def path(self, name: str) -> Path:
        return self.git_dir / "objects" / name[:2] / name[2:]

    def is_packed(self, name: str) -> bool:
        with suppress(*UNREADABLE):
            return self.store.contains_packed(ObjectID(name.encode()))
        return False

    def read(self, name: str, kind: type[Kind]) -> Kind:
        # A loose copy may stand in for a damaged pack, and may itself be packed while we look for it.
        for source in (self._packed, self._loose, self._packed):
            with suppress(*UNREADABLE):
                found = source(name)
                if isinstance(found, kind):
                    return found
        raise Damaged(self.git_dir, name)

    def blob(self, name: str, path: str | None = None) -> bytes:
        """`path` is where it may be checked out, which is far quicker to read than a chain of deltas."""
        with suppress(OSError):
            if path and object_id(data := (self.git_dir.parent / path).read_bytes()) == name:
                return data
        for pack in () if self.path(name).exists() else self.store.packs:
            with suppress(*UNREADABLE):
                if object_id(data := read_through_deltas(pack, name)) == name:
                    return data
        return self.read(name, Blob).data

    def blobs(self, commit: str) -> dict[str, str]:
        """The id of each file in a commit, by path."""
        found = {}
        folders = [("", self.read(commit, Commit).tree)]
        while folders:
            prefix, tree = folders.pop()
            for name, mode, item in self.read(tree.decode(), Tree).iteritems():
                path = prefix + name.decode(errors="replace")
                if mode == FOLDER:
                    folders.append((f"{path}/", item))
                elif mode & 0o170000 == 0o100000:
                    found[path] = item.decode()
        return found

    def write(self, data: bytes, kind: str = "blob") -> str:
        """Store an object. A damaged file under its name is replaced."""
        name = object_id(data, kind)
        path = self.path(name)
        if is_sound(path) or (not path.exists() and self.is_packed(name)):
            return name
        self.place(path, _deflate(f"{kind} {len(data)}\0".encode(), data))
        if not is_sound(path):
            path.unlink()
            raise Refusal("VERIFY", say("history.read_back", path=path))
        return name

    def write_tree(self, blobs: Mapping[str, str]) -> str:
        tree = Tree()
        folders: dict[str, dict[str, str]] = {}
        for path, blob in blobs.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = blob
            else:
                tree.add(os.fsencode(name), FILE, ObjectID(blob.encode()))
        for name, inside in folders.items():
            tree.add(os.fsencode(name), FOLDER, ObjectID(self.write_tree(inside).encode()))
        return self.write(tree.as_raw_string(), "tree")

    def place(self, path: Path, content: Iterable[bytes]) -> None:
        put(self.git_dir, path, content)
        self._written |= {path.parent, path.parent.parent}

    def _loose(self, name: str) -> ShaFile:
        head, _, body = zlib.decompress(self.path(name).read_bytes()).partition(b"\0")
        number = {b"commit": 1, b"tree": 2, b"blob": 3, b"tag": 4}[head.split(b" ")[0]]
        return ShaFile.from_raw_string(number, body, verify_sha=ObjectID(name.encode()))

    def _packed(self, name: str) -> ShaFile:
        return self.store[ObjectID(name.encode())]


def _deflate(head: bytes, data: bytes) -> Iterator[bytes]:
    # Level 1 takes a third of the default's time, and compaction replaces the result anyway.
    deflater = zlib.compressobj(1)
    yield deflater.compress(head)
    for start in range(0, len(data), PIECE):
        yield deflater.compress(memoryview(data)[start : start + PIECE])
    yield deflater.flush()
