"""Entries as a file for people: CSV that Excel reads correctly, JSON or Markdown."""

import codecs
import json
from collections.abc import Iterable, Sequence
from typing import Literal

from tagmemd.engine.entry import COLUMNS, Entry
from tagmemd.engine.form import Form
from tagmemd.engine.header import standard_order
from tagmemd.engine.library import Library
from tagmemd.engine.vocabulary import shown_field, shown_value

Format = Literal["csv", "json", "markdown"]


def export_text(library: Library, entries: Iterable[Entry], kind: Format) -> str:
    header = standard_order([*COLUMNS, *library.file.form.header])
    shown = map(library.table.shown, entries)
    if kind == "csv":
        return Form(header).render(shown).decode()
    if kind == "json":
        rows = [{column: cells.get(column, "") for column in header} for cells in map(Entry.cells, shown)]
        return json.dumps({"header": header, "rows": rows}, ensure_ascii=False)
    return "\n".join(_markdown(entry, header) for entry in shown)


def export_file(library: Library, entries: Iterable[Entry], kind: Format) -> bytes:
    # Without a BOM, Excel reads UTF-8 as the system's code page.
    return (codecs.BOM_UTF8 if kind == "csv" else b"") + export_text(library, entries, kind).encode()


def _markdown(entry: Entry, header: Sequence[str]) -> str:
    cells = ((column, entry.cell(column)) for column in header if column not in ("id", "内容"))
    lines = (f"- {shown_field(column)}: {shown_value(column, cell)}" for column, cell in cells if cell)
    tags = "".join(line.replace("\n", "\n  ") + "\n" for line in lines)
    return f"## {entry.id}\n\n{entry.content}\n\n{tags}"
