"""What a user's message adds: retractions, new pinned rules, and the entries that bear on it."""

import re
from collections.abc import Sequence

from tagmemd.agent import quoting
from tagmemd.agent.block import Block, Item, Part
from tagmemd.agent.card_context import relevant_cards
from tagmemd.agent.memory import Memory
from tagmemd.agent.tiers import NAMED, Tiers
from tagmemd.engine.entry import Entry
from tagmemd.engine.links import COMPANION, linked_ids
from tagmemd.engine.notes import IMPORTANCES, importance_of
from tagmemd.messages import say

MESSAGE_CHARS = 1000
_MOST_QUOTED, _MOST_CLUES = 8, 2
# More than are sent, since other projects' entries rank among them.
_CANDIDATES = 24
# An id that the library lacks is a deleted entry's, unless it could never have been one.
_ENTRY_ID = re.compile(r"(?=\D*\d)[\w.-]{8,40}")


class Updates:
    """`seen` is every mark that earlier replies gave this conversation, so the daemon keeps no sessions."""

    def __init__(self, tiers: Tiers, block: Block, seen: Sequence[str]) -> None:
        self._tiers = tiers
        self._block = block
        self._seen = dict.fromkeys(seen)

    def add_retractions(self) -> None:
        table = self._tiers.table
        successors = []
        for seen_id in self._seen:
            entry = table.by_id.get(seen_id)
            is_gone = not table.is_live(entry) if entry else _ENTRY_ID.fullmatch(seen_id)
            is_believed, mark = self._standing(seen_id)
            if not (is_gone and is_believed):
                continue
            successor, name = self._successor(seen_id), quoting.label(seen_id)
            text = say("context.withdrawn", id=name)
            if successor:
                text = say("context.replaced", id=name, successor=quoting.label(successor.id))
            if not self._block.add(Item(seen_id, "retracted", "notice", text, mark)):
                break
            successors += [successor] if successor else []
        for successor in filter(self._tiers.admits, successors):
            self._add(successor, "pinned" if successor in self._tiers.pinned() else "relevant")

    def add_new_pinned(self) -> None:
        for entry in self._tiers.pinned()[: self._tiers.settings.snapshot.max_pinned]:
            if NAMED + entry.id in self._seen or self._standing(entry.id)[0]:
                continue
            # A rule that no longer fits here can come in full with the next message.
            if not self._block.items or self._block.fits(self._tiers.quoted(entry, "pinned")):
                self._add(entry, "pinned")

    def add_relevant(self, memory: Memory, message: str, up_to: int | None = None) -> None:
        if not message.strip():
            return
        tiers = self._tiers
        for card in relevant_cards(memory, tiers.project, message, self._seen):
            self._block.add(Item(card.mark, "relevant", "card", card.text, card.mark), up_to)
        hits = memory.finder.relevant(message, _CANDIDATES, projects=tiers.project.names)
        entries = [hit.entry for hit in hits if tiers.admits(hit.entry)]
        # Those already seen keep their places, or each repeat of a question would dig up weaker matches.
        quoted = [entry for entry in entries if not tiers.withheld(entry)][:_MOST_QUOTED]
        summaries = {entry.id for entry in quoted}
        clues = [
            entry
            for entry in entries[:_MOST_QUOTED]
            if tiers.withheld(entry) and summaries.isdisjoint(linked_ids(entry, COMPANION))
        ]
        chosen = {entry.id for entry in quoted + clues[:_MOST_CLUES]}
        ranked = [entry for entry in entries if entry.id in chosen]
        for entry in sorted(ranked, key=lambda entry: IMPORTANCES.index(importance_of(entry))):
            self._add(entry, "relevant", up_to)

    def _add(self, entry: Entry, part: Part, up_to: int | None = None) -> None:
        block = self._block
        if entry.id in block.ids:
            return
        is_believed, mark = self._standing(entry.id)
        if not is_believed and block.add(self._tiers.quoted(entry, part)._replace(mark=mark), up_to):
            return
        if is_believed or NAMED + entry.id in self._seen:
            block.left_out[entry.id] = "seen"
            return
        clues = self._tiers.clues(entry, "room")
        if not any(block.add(clue._replace(mark=clue.mark or NAMED + entry.id), up_to) for clue in clues):
            block.left_out[entry.id] = "room"

    def _standing(self, entry_id: str) -> tuple[bool, str]:
        """Whether the model takes the entry to be true, and the mark that reverses this.

        `id` says that it was sent, `id:1` that it was retracted, `id:2` that it came back, and so on.
        """
        mark, reversals = entry_id, 0
        while mark in self._seen:
            reversals += 1
            mark = f"{entry_id}:{reversals}"
        return reversals % 2 == 1, mark

    def _successor(self, entry_id: str) -> Entry | None:
        table, passed = self._tiers.table, set()
        while entry_id in table.successors and entry_id not in passed:
            passed.add(entry_id)
            entry_id = table.successors[entry_id][-1]
        entry = table.by_id.get(entry_id)
        return entry if entry and table.is_live(entry) else None
