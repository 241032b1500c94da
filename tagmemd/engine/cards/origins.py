"""Tells the cards that an import brought from those that were written here."""

import json
from contextlib import suppress

from tagmemd import durable
from tagmemd.engine.cards import shelf
from tagmemd.engine.library import Library

_RECEIPTS = "imported-cards.json"


def note_imported(library: Library, paths: list[str]) -> None:
    folders = _imported(library) | set(map(shelf.folder_of, paths))
    # The import itself has succeeded.
    with suppress(OSError):
        durable.replace(library.state / _RECEIPTS, json.dumps(sorted(folders)).encode())


def projects_with_own_cards(library: Library) -> set[str]:
    """By their keys."""
    folders = set(map(shelf.folder_of, library.layout.card_files())) - _imported(library)
    return {shelf.key_of(folder)[0] for folder in folders if folder.count("/") == 2}


def _imported(library: Library) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return set(json.loads((library.state / _RECEIPTS).read_bytes()))
    return set()
