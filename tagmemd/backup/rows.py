"""Which rows differ between two versions of the CSV, found without parsing the parts that they share."""

from collections.abc import Iterator, Mapping, Sequence

from tagmemd.engine.change import RowChange, compare
from tagmemd.engine.entry import Entry
from tagmemd.engine.layout import CSV
from tagmemd.engine.sheet import read_sheet

_BLOCK = 1 << 15
# How far past its old place a block is looked for.
_REACH = 1 << 18


def changed_rows(old: bytes, new: bytes, *, limit: int | None = None) -> list[RowChange] | None:
    """None if that takes parsing more than `limit` bytes."""
    for versions in (_differing(old, new), (old, new)):
        if limit is not None and sum(map(len, versions)) > limit:
            break
        sheets = [read_sheet(data, CSV) if data else None for data in versions]
        # A stray quote can put the edge of a block inside a cell, which then reads as damage.
        if versions == (old, new) or not any(sheet and sheet.damage for sheet in sheets):
            before, after = (sheet.entries if sheet else () for sheet in sheets)
            return compare(before, after)
    return None


def entries_after(
    old: bytes, new: bytes, by_id: Mapping[str, Entry], rows: Sequence[RowChange]
) -> list[Entry] | None:
    """The entries of `new` in order, from those of `old` and the `rows` that differ. None if it must be parsed."""
    header = header_line(old)
    if not (header and new.startswith(header) and new.endswith(b"\n")):
        return None
    changed = {row.entry.id: row.after for row in rows}
    entries, in_quotes = [], 0
    for block in _blocks(new, len(header)):
        for line in block.split(b"\n")[:-1]:
            if not in_quotes:
                name = line[: line.find(b",")].decode(errors="replace")
                if not (entry := changed[name] if name in changed else by_id.get(name)):
                    return None
                entries.append(entry)
            in_quotes ^= line.count(b'"') & 1
    return entries


def find_row(data: bytes, entry_id: str) -> Entry | None:
    header = header_line(data)
    wanted = entry_id.encode()
    near = header + b"".join(block for block in _blocks(data, len(header)) if wanted in block)
    sheet = read_sheet(near, CSV) if header else None
    if data and (sheet is None or sheet.damage):
        sheet = read_sheet(data, CSV)
    return next((entry for entry in sheet.entries if entry.id == entry_id), None) if sheet else None


def count_rows(data: bytes, name: str = CSV) -> int:
    """Parsed a block at a time, so that a large file's entries are never all in memory twice."""
    header = header_line(data)
    count = 0
    for block in _blocks(data, len(header)) if header else ():
        sheet = read_sheet(header + block, name)
        if sheet.damage:
            return read_sheet(data, name).count
        count += sheet.count
    return count or read_sheet(data, name).count


def _differing(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Both files without the runs of rows that they have in common."""
    header = header_line(old)
    if not header or not new.startswith(header):
        return old, new
    only_old, only_new, done = [header], [], 0
    for block, at in located(old, new):
        if at < 0:
            only_old.append(block)
        else:
            only_new.append(new[done:at])
            done = at + len(block)
    return b"".join(only_old), b"".join([*only_new, new[done:]])


def located(old: bytes, new: bytes) -> Iterator[tuple[bytes, int]]:
    """Each run of rows in `old`, and where `new` has it too, or -1. Both files have the same header."""
    position = len(header_line(old))
    for block in _blocks(old, position):
        found = position
        if not new.startswith(block, position):
            found = new.find(block, position, position + len(block) + _REACH)
        if found >= 0 and new[found - 1] == ord("\n") and block.endswith(b"\n"):
            position = found + len(block)
            yield block, found
        else:
            yield block, -1


def header_line(data: bytes) -> bytes:
    """The first line of a file in the standard form. Any other file has to be read whole."""
    return data[: data.find(b"\n") + 1] if data.startswith((b"id,", b"\xef\xbb\xbfid,")) else b""


def _blocks(data: bytes, start: int) -> Iterator[bytes]:
    """Runs of whole rows: each ends at a line break outside quotes."""
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        quotes = data.count(b'"', start, end)
        while quotes % 2 and end < len(data):
            line, end = end, data.find(b"\n", end) + 1 or len(data)
            quotes += data.count(b'"', line, end)
        yield data[start:end]
        start = end
