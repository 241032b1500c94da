"""Keeps a repository's checked-out files level with `main`, without overwriting a person's edits."""

import hashlib
import io
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dulwich.index import (
    ConflictedIndexEntry,
    Index,
    IndexEntry,
    UnsupportedIndexFormat,
    index_entry_from_stat,
    write_index_dict,
)
from dulwich.objects import ObjectID

from tagmemd.backup.objects import FILE, UNREADABLE, Objects, pieces, put

Blobs = Mapping[str, str]


def is_safe(path: str) -> bool:
    """Whether a path from a commit, which may come from another machine, stays inside the work tree."""
    parts = path.replace("\\", "/").casefold().split("/")
    outside = any(part.rstrip(". ") in ("", ".git", "git~1") for part in parts)
    return not outside and not (os.name == "nt" and ":" in path)


def refresh(objects: Objects, wanted: Blobs, earlier: Sequence[Blobs], known: Mapping[str, bytes]) -> None:
    """Check out `wanted`. A file that matches none of the `earlier` versions is the user's, and stays.

    `known` has the content of files that the caller already holds.
    """
    git_dir, root = objects.git_dir, objects.git_dir.parent
    before = _read_index(git_dir / "index")
    after: dict[bytes, IndexEntry | ConflictedIndexEntry] = {}
    for name in filter(is_safe, {name for version in earlier for name in version} - wanted.keys()):
        if _id_on_disk(root / name) in {version[name] for version in earlier if name in version}:
            (root / name).unlink()
            with suppress(OSError):
                os.removedirs((root / name).parent)
    for name in filter(is_safe, wanted):
        path, blob, key = root / name, wanted[name], os.fsencode(name)
        entry = before.get(key)
        if isinstance(entry, IndexEntry) and entry.sha == blob.encode() and path.exists():
            after[key] = entry
            continue
        found = _id_on_disk(path)
        if found != blob and (found is None or any(found == version.get(name) for version in earlier)):
            # A viewer that holds the file open, as Excel does, must not stop the other files.
            with suppress(PermissionError, IsADirectoryError, NotADirectoryError, FileExistsError):
                put(git_dir, path, [known[name] if name in known else objects.blob(blob)])
                found = blob
        after[key] = (
            index_entry_from_stat(path.stat(), blob.encode(), FILE) if found == blob else _unseen(blob)
        )
    if after != before:
        index = io.BytesIO()
        write_index_dict(index, after)
        put(git_dir, git_dir / "index", [index.getvalue(), hashlib.sha1(index.getvalue()).digest()])


def indexed(git_dir: Path) -> Blobs:
    """What was last checked out, going by the index."""
    entries = _read_index(git_dir / "index").items()
    return {os.fsdecode(name): entry.sha.decode() for name, entry in entries if isinstance(entry, IndexEntry)}


def _unseen(blob: str) -> IndexEntry:
    """An entry without file times, which makes git compare the content."""
    return IndexEntry(0, 0, 0, 0, FILE, 0, 0, 0, ObjectID(blob.encode()))


def _read_index(path: Path) -> dict[bytes, IndexEntry | ConflictedIndexEntry]:
    try:
        return dict(Index(path).items())
    except (*UNREADABLE, UnsupportedIndexFormat):
        return {}


def _id_on_disk(path: Path) -> str | None:
    try:
        digest = hashlib.sha1(f"blob {path.stat().st_size}\0".encode())
        for piece in pieces(path):
            digest.update(piece)
    except FileNotFoundError:
        return None
    except OSError:
        return "unreadable"
    return digest.hexdigest()
