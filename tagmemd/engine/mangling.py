"""Tells what a spreadsheet did to a cell from what its user did."""

import re
from decimal import Decimal, InvalidOperation

from tagmemd.engine import dates
from tagmemd.engine.entry import Entry

_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|DIV/0!|N/A|NUM!|NULL!|SPILL!)|Err:\d+|错误:\d+")


def unmangled(before: Entry, after: Entry) -> Entry:
    """`after`, with every cell that only the spreadsheet changed put back."""
    if before == after:
        return before
    return after.with_cells(
        {column: _restore(before.cell(column), cell) for column, cell in after.cells().items()}
    )


def _restore(old: str, new: str) -> str:
    if old == new or not old or not new:
        return new
    if _ERROR.fullmatch(new) or _same_number(old, new) or old in dates.readings(new).values():
        return old
    return old if _lossy_pattern(old).fullmatch(new) else new


def _same_number(old: str, new: str) -> bool:
    try:
        return Decimal(old) == Decimal(new)
    except InvalidOperation:
        return False


def _lossy_pattern(text: str) -> re.Pattern[str]:
    """Matches `text` saved as GBK, which writes "?" for each UTF-16 unit that it lacks."""
    return re.compile(
        "".join(
            re.escape(char) if char.encode("gbk", "ignore") else rf"(?:{re.escape(char)}|\?\??)"
            for char in text
        )
    )
