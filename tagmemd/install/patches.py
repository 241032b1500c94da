"""DSH's `cordis.patch.yml` files: lists of rows that add, configure or switch off plugins."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tagmemd.install.plan import read_file
from tagmemd.messages import say
from tagmemd.text import decode

PATCH = "cordis.patch.yml"
_MARK = "# switched off by tagmemd install"


class Expression:
    """A `!!js` value, which only DSH can work out."""


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_multi_constructor("", lambda *_: Expression())


@dataclass
class Row:
    id: str
    package: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    disabled: bool = False
    # The user's patch file that adds this row, if no bundle does.
    inserted_by: Path | None = None


def _parse(text: str) -> list[dict[str, Any]]:
    try:
        rows = yaml.load(decode(text.encode(errors="surrogateescape"), PATCH), _Loader) or []
    except yaml.YAMLError as error:
        raise ValueError(error) from error
    if not isinstance(rows, list):
        raise ValueError(say("install.not_a_list"))
    return [row for row in rows if isinstance(row, dict)]


def own_patches(profile: Path) -> list[Path]:
    return [profile / PATCH, profile.parents[1] / PATCH]


def compose(bundled: Iterable[Path], own: Iterable[Path]) -> list[Row]:
    """The rows as DSH ends up with them. A later `config` replaces an earlier one whole."""
    rows: dict[str, Row] = {}
    for path, is_own in [*((path, False) for path in bundled), *((path, True) for path in own)]:
        for patch in read_file(path, _parse):
            inserted = patch.get("insert")
            for given in inserted if isinstance(inserted, list) else [patch]:
                if isinstance(given, dict):
                    row = rows.setdefault(key := str(given.get("id") or given.get("name")), Row(key))
                    row.package = str(given.get("name", row.package))
                    row.config = given["config"] if isinstance(given.get("config"), dict) else row.config
                    row.disabled = given.get("disabled", row.disabled) is True
                    if is_own and given is not patch:
                        row.inserted_by = path
    return list(rows.values())


def with_rows_off(text: str, ids: Iterable[str]) -> str:
    indent = found[1] if (found := re.search(r"^( *)- ", text, re.MULTILINE)) else ""
    lines = [f"{indent}- {{id: {json.dumps(row)}, disabled: true}} {_MARK}" for row in ids]
    changed = text + "".join(f"{line}\n" if text.endswith("\n") else f"\n{line}" for line in lines)
    # Lines cannot be added to a list in square brackets, and this raises for one.
    _parse(changed)
    return changed


def without_our_rows(text: str) -> str:
    return re.sub(rf"\n *- .*{_MARK}(?=\n|$)", "", text)
