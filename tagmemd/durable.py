"""File writes that are whole or absent after a crash."""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_BINARY = getattr(os, "O_BINARY", 0)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # A plain fsync leaves the data in the drive's cache there. Network volumes refuse the full one.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_directory(directory: Path) -> None:
    # Windows cannot open a directory, and some network file systems cannot sync one.
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def append(
    path: Path, lines: bytes, *, sync: bool = True, last_look: Callable[[int], None] | None = None
) -> int:
    """Add whole lines to a file, all of them or none, and return its size.

    With `last_look` the file must exist. It gets the open descriptor, and may raise to call the append off.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | (0 if last_look else os.O_CREAT) | _BINARY, 0o666)
    try:
        if last_look:
            last_look(descriptor)
        size = os.lseek(descriptor, 0, os.SEEK_END)
        if size:
            os.lseek(descriptor, size - 1, os.SEEK_SET)
            # Without this, the first new line would fuse with an unterminated last one.
            lines = lines if os.read(descriptor, 1) == b"\n" else b"\n" + lines
        try:
            rest = memoryview(lines)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if sync:
                sync_file(descriptor)
        except OSError:
            os.ftruncate(descriptor, size)
            raise
    finally:
        os.close(descriptor)
    if sync and not size:
        sync_directory(path.parent)
    return size + len(lines)


def replace(
    path: Path,
    data: bytes | Iterable[bytes],
    *,
    private: bool = False,
    unless: Callable[[], bool] = lambda: False,
) -> None:
    """Replace a file's bytes in one step. A symlink stays a symlink and the file keeps its mode.

    `unless` is asked at the last moment, for a file that someone else may have saved meanwhile.
    """
    target = path.resolve()
    staged = staged_name(target)
    try:
        stage(staged, target, data, private=private)
        if not unless():
            rename(staged, target)
    finally:
        staged.unlink(missing_ok=True)
    sync_directory(target.parent)


def rename(source: Path | str, target: Path | str) -> None:
    # On Windows a virus scanner or the search indexer holds a fresh file for a moment.
    for pause in (0.01, 0.05, 0.2) if sys.platform == "win32" else ():
        with suppress(PermissionError):
            os.replace(source, target)
            return
        time.sleep(pause)
    os.replace(source, target)


def sweep(folder: Path) -> None:
    """Remove what a killed `replace` left behind, in a folder that nobody else is writing to."""
    for staged in folder.glob(".*.tmp-*"):
        staged.unlink(missing_ok=True)


def staged_name(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.tmp-{os.urandom(4).hex()}")


def stage(staged: Path, target: Path, data: bytes | Iterable[bytes], *, private: bool = False) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o600 if private else 0o666)
    with open(descriptor, "wb") as file:
        if not private:
            with suppress(OSError):
                os.chmod(staged, stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        sync_file(descriptor)
