"""One plan for every source. Making it changes nothing; applying it only appends, all or nothing."""

from functools import partial

from tagmemd.backup.progress import Report, unreported
from tagmemd.engine.cards import Cards
from tagmemd.engine.change import RowChange
from tagmemd.engine.header import MAX_COLUMNS
from tagmemd.engine.layout import LEDGER, read_if_present
from tagmemd.engine.ledger import Line, read_lines, render_lines
from tagmemd.engine.secrets import mask
from tagmemd.engine.sheet import MAX_ROWS, check_size
from tagmemd.errors import Refusal
from tagmemd.importers.card_plan import CardPlan
from tagmemd.importers.joining import Join
from tagmemd.importers.mapping import filled
from tagmemd.importers.screening import screen
from tagmemd.importers.source import Source
from tagmemd.importers.workspaces import Workspaces
from tagmemd.messages import say
from tagmemd.text import decode

_IDS_AT_ONCE = 2000


class Plan:
    """Planning takes no lock. Under the lock, the plan is made again only if a write has touched it."""

    def __init__(
        self,
        cards: Cards,
        source: Source,
        workspaces: Workspaces,
        report: Report = unreported,
        *,
        overwrite: bool = False,
    ) -> None:
        """`overwrite` lets a card replace the library's card of the same name."""
        self.library = library = cards.library
        self.source, self.workspaces = source, workspaces
        self._plan_cards = partial(CardPlan, cards, source.cards, overwrite=overwrite)
        self._report = report
        self.local_total = len(library.readable().entries)
        self.local_header = library.file.form.header
        self.screened = screen(source, library.dictionary, report)
        report(say("importing.comparing"), 0, 0)
        self.join = self._joined()
        self.uses = self._missing_uses(self._ledger())
        self.cards = self._plan_cards()
        self._check_room()
        self.changes = bool(self.join.added or self.uses or self.cards.files())
        # The commit that holds the library as it was before.
        self.snapshot = ""
        # How many rows had blanks filled in.
        self.filled = 0

    @property
    def new(self) -> int:
        return len(self.join.added) + len(self.cards.having("new"))

    def apply(self, name: str, *, fill_blanks: bool = False) -> None:
        config, brings_notes = self.library.config, self.source.kind == "notes" and self.screened.entries
        if brings_notes and config.problem:
            raise config.problem
        # First, so that after a crash the entries are never here without the names of their workspaces.
        self.workspaces.keep()
        if self.changes:
            self._report(say("importing.snapshotting"), 0, 0)
            # Numbering and the slow part of a snapshot happen here, where writes need not wait for them.
            self.join.number(self._reserve)
            serial = self.library.serial
            self.snapshot = self.library.snapshot_first(say("importing.before", name=mask(name)))
            self._report(say("importing.writing"), 0, 0)
            with self.library.writing():
                if self.library.serial != serial:
                    self.snapshot = self.library.snapshot_first("")
                self._commit(name, fill_blanks)
        if brings_notes:
            config.update({"quickNotes": True})

    def _commit(self, name: str, fill_blanks: bool) -> None:
        library = self.library
        if not self.join.holds_for(library.table):
            self.join = self._joined()
            self.join.number(self._reserve)
        entries = [entry for _, entry in self.join.added]
        if fill_blanks and self.source.header:
            entries = [filled(entry, library.dictionary, theirs.id) for theirs, entry in self.join.added]
            self.filled = sum(new != old for new, (_, old) in zip(entries, self.join.added, strict=True))
        if not self.cards.still_holds():
            self.cards = self._plan_cards()
        files = self.cards.files()
        ledger = self._ledger()
        self.uses = self._missing_uses(ledger)
        if self.uses:
            files[LEDGER] = _appended(ledger, render_lines(self.uses))
        if entries or files:
            cards = len(self.cards.having("new", "replaced"))
            label = say("importing.label", name=mask(name), entries=len(entries), cards=cards)
            library.commit([RowChange(None, entry) for entry in entries], label, "import", files)

    def _reserve(self, count: int) -> list[str]:
        with self.library.writing():
            return [self.library.new_id() for _ in range(min(count, _IDS_AT_ONCE))]

    def _joined(self) -> Join:
        return Join(self.library.table, self.screened.entries, unique_ids=self.source.kind == "notes")

    def _ledger(self) -> bytes:
        return (read_if_present(self.library.layout.ledger) if self.source.uses else None) or b""

    def _missing_uses(self, ledger: bytes) -> list[Line]:
        return self.join.missing_uses(self.source.uses, read_lines(ledger))

    def _check_room(self) -> None:
        """The library must still open afterwards."""
        file, entries = self.library.file, [entry for _, entry in self.join.added]
        if self.local_total + len(entries) > MAX_ROWS:
            raise Refusal(
                "SOURCE_TOO_MANY_ROWS", say("library.too_many_rows", name=file.path, limit=MAX_ROWS)
            )
        if len(set(file.form.header).union(self.source.header)) > MAX_COLUMNS:
            raise Refusal("TOO_LARGE", say("library.too_many_columns", name=file.path, limit=MAX_COLUMNS))
        added = sum(len(",".join([*entry[:-1], *dict(entry.extra).values()]).encode()) for entry in entries)
        check_size(added + (file.copy.stat().st_size if file.copy.exists() else 0), file.path)


def _appended(old: bytes, lines: bytes) -> bytes:
    """A spreadsheet may have saved the old lines in another encoding, or without a final newline."""
    text = decode(old, LEDGER)
    return (text if text.endswith("\n") or not text else text + "\n").encode() + lines
