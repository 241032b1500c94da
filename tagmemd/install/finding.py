from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One line of `tagmemd doctor`. "skip" is for what is not set up, or could not be looked at."""

    state: Literal["ok", "warn", "fail", "skip"]
    text: str
    # Blank where the text itself says what to do.
    fix: str = ""
