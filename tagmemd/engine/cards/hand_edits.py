"""Two edits by hand need more than adopting: a stale copy saved over a newer card, and a deletion."""

from collections import deque
from typing import NamedTuple

from tagmemd.engine import story
from tagmemd.engine.cards.card_file import render_card
from tagmemd.engine.cards.merging import merge_card
from tagmemd.engine.cards.shelf import Stored
from tagmemd.engine.library import Library
from tagmemd.errors import Refusal
from tagmemd.messages import say

_REMEMBERED = 200


class Replacement(NamedTuple):
    before: Stored | None
    after: Stored | Refusal | None


class HandEdits:
    def __init__(self, library: Library) -> None:
        self._library = library
        # Versions that we replaced lately. An editor may still have one open.
        self._earlier: deque[Stored] = deque(maxlen=_REMEMBERED)

    def note(self, ours: list[Replacement]) -> None:
        self._earlier.extend(before for before, _ in ours if before)

    def settle(self, edits: list[Replacement]) -> None:
        """Call it inside `library.writing()`."""
        library = self._library
        moved = {after.digest for _, after in edits if isinstance(after, Stored)}
        if gone := [old.folder for old, new in edits if old and new is None and old.digest not in moved]:
            library.alerts.post(
                "CARD_DELETED", say("cards.alert_deleted", cards=story.some(gone)), again=True
            )
        merged = {}
        for before, after in edits:
            if not (before and isinstance(after, Stored)) or after.stamp == before.stamp:
                continue
            base = self._origin(after)
            # After a restart the earlier versions are gone, but a lower revision still gives a stale copy away.
            if base or (
                after.stamp.revision < before.stamp.revision and after.stamp.created == before.card.created
            ):
                sides = render_card(before.card), render_card(after.card)
                merged[after.path] = merge_card(render_card(base.card) if base else None, *sides)
                # The editor's next save starts from this one.
                self._earlier.append(after)
        if merged:
            names = story.some(list(merged))
            library.commit([], say("cards.label_merged", cards=names), "outside", merged)
            library.alerts.post("CARD_STALE", say("cards.alert_stale", cards=names), again=True)

    def _origin(self, saved: Stored) -> Stored | None:
        """The earlier version that `saved` was edited from."""
        versions = reversed(self._earlier.copy())
        return next((old for old in versions if (old.folder, old.stamp) == (saved.folder, saved.stamp)), None)
