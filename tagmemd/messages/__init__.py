"""The English and Chinese catalogues: `<language>/<area>.toml`, read on first use."""

import locale
import os
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, get_args

Language = Literal["en", "zh"]


def system_language() -> Language:
    names = (os.environ.get(variable) for variable in ("LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of these, and calls the locale "Chinese (Simplified)_China".
    name = next(filter(None, names), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"


class _Choice:
    language: Language = system_language()


def language() -> Language:
    return _Choice.language


def use_language(chosen: Language | None) -> None:
    _Choice.language = chosen or system_language()


def language_code(setting: object) -> str | None:
    return str(setting or "").strip().lower()[:2] or None


def use_saved_language(home: Path) -> None:
    """For short-lived programs: loading the whole config would take longer than they run."""
    with suppress(OSError, ValueError):
        saved = tomllib.loads((home / "config.toml").read_text("utf-8-sig", "replace")).get("language")
        use_language(next((known for known in get_args(Language) if known == language_code(saved)), None))


@cache
def catalogue(language: Language, area: str) -> dict[str, str]:
    return tomllib.loads((Path(__file__).parent / language / f"{area}.toml").read_text("utf-8"))


def say(key: str, /, **values: object) -> str:
    """The message `<area>.<name>`. Values are inserted once and never read as a template."""
    area, name = key.split(".", 1)
    return catalogue(language(), area)[name].format_map(values)
