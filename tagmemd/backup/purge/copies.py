"""Files outside the library and its history that may hold a memory's text."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tagmemd.backup.purge.redaction import Redaction
from tagmemd.engine.library import Library


def side_files(library: Library) -> list[Path]:
    """What we set aside, and the safety copies that dsh-tag-memory keeps in the data directory."""
    folders = (library.state / "set-aside", library.layout.store / "snapshots")
    found = [path for folder in folders for path in folder.rglob("*")]
    # What a crash left of a file that was being replaced.
    found += [path for folder in (library.state, library.layout.store) for path in folder.glob("*.tmp-*")]
    return [path for path in found if path.is_file() and not path.is_symlink()]


def redacted(paths: Iterable[Path], redaction: Redaction) -> Iterator[tuple[Path, bytes]]:
    """Those that hold the text, each with its bytes without it."""
    for path in paths:
        with suppress(FileNotFoundError, IsADirectoryError):
            data = path.read_bytes()
            name = "memory.csv" if ".csv" in path.name else path.name
            if (cleaned := redaction.file(name, data)) != data:
                yield path, cleaned
