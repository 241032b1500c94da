"""`store/reinforce.log`: one line for each use of an entry, and for each project where it proved true."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tagmemd.engine import cells, dates
from tagmemd.engine.log_file import LogFile
from tagmemd.text import decode

REINFORCE, VERIFY = "reinforce", "verify"


class Line(NamedTuple):
    id: str
    date: str
    project: str
    kind: str


@dataclass
class Use:
    count: int = 0
    last: str = ""
    projects: list[str] = field(default_factory=list)


def read_lines(data: bytes, name: object = "reinforce.log") -> list[Line]:
    """A line that is not a use or a verification stays in the file and counts for nothing."""
    lines = []
    for text in io.StringIO(decode(data, name), newline=None):
        separator = "," if text.count(",") >= 3 else ";" if ";" in text else "\t"
        row = [
            cells.unguard(cell).strip() for cell in next(csv.reader([text[:10_000]], delimiter=separator), [])
        ]
        if len(row) >= 4 and (kind := row[3].lower()) in (REINFORCE, VERIFY):
            day = row[1] if dates.ISO.fullmatch(row[1]) else dates.unambiguous(row[1]) or ""
            lines.append(Line(row[0], day, row[2], kind))
    return lines


def render_lines(lines: Iterable[Line]) -> bytes:
    return "".join(cells.record(line) + "\n" for line in lines).encode()


class Ledger:
    def __init__(self, path: Path) -> None:
        self._file = LogFile(path)
        self.uses: dict[str, Use] = {}

    def reload(self) -> bool:
        if (data := self._file.read_if_changed()) is not None:
            self.uses = _tally({}, read_lines(data))
        return data is not None

    def add(self, lines: list[Line]) -> None:
        self._file.append(render_lines(lines))
        _tally(self.uses, lines)


def _tally(uses: dict[str, Use], lines: Iterable[Line]) -> dict[str, Use]:
    for line in lines:
        use = uses.setdefault(line.id, Use())
        if line.kind == REINFORCE:
            use.count += 1
            use.last = max(use.last, line.date)
        elif line.project and line.project not in use.projects:
            use.projects.append(line.project)
    return uses
