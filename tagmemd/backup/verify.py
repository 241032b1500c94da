"""Checks both copies of the history, and mends each from the other."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tagmemd.backup import mirror, salvage
from tagmemd.backup.check import Findings, check
from tagmemd.backup.history import History
from tagmemd.backup.progress import Report, unreported
from tagmemd.backup.repository import Repository
from tagmemd.errors import Refusal
from tagmemd.messages import say

if TYPE_CHECKING:
    from tagmemd.backup.backups import Backups

_MOST_NAMED = 20


def verify(backups: "Backups", *, repair: bool = False, report: Report = unreported) -> dict[str, Any]:
    history, report = backups.history, backups.stoppable(report)
    with history.upkeep:
        copies = {"history": history.repository}
        folder = backups.folder()
        if other := backups.other_copy():
            copies["backup"] = other
        found = {name: check(copy, report) for name, copy in copies.items()}
        left, lost = found, 0
        if repair and not all(findings.ok for findings in found.values()):
            lost = _repair(history, list(copies.values()), report)
            left = {name: check(copy, report) for name, copy in copies.items()}
        with suppress(OSError):
            backups.record.update(verified_at=time.time())
    reply = {
        "copies": [{"name": name, "dir": str(copies[name].dir), **_view(left[name])} for name in copies],
        "repaired": [name for name in copies if left[name].ok and not found[name].ok],
        "lost": lost,
        "unchecked": str(folder.repository.dir) if folder and len(copies) == 1 else None,
    }
    for name, findings in left.items():
        if not findings.ok:
            history.report_damage(copies[name].dir)
            where = copies[name].dir
            text = say("history.beyond_repair", dir=where) if repair else say("history.damaged", dir=where)
            raise Refusal("HISTORY_DAMAGED", text, **reply)
    history.library.alerts.clear("HISTORY_DAMAGED")
    return {"ok": True, **reply}


def _view(findings: Findings) -> dict[str, Any]:
    return {
        "ok": findings.ok,
        "snapshots": findings.snapshots,
        "damagedFiles": [str(path) for path in findings.bad_files[:_MOST_NAMED]],
        "missingObjects": len(findings.missing),
    }


def _repair(history: History, copies: list[Repository], report: Report) -> int:
    """Returns how many snapshots could not be saved."""
    for copy in copies:
        copy.prepare()
        salvage.index_packs(copy)
        mirror.set_aside_damage(copy, report)
    # The live files are a third copy of the newest snapshot's.
    with suppress(Refusal):
        history.repository.write_tree(history.library.capture().files)
    _exchange(copies, report)
    for copy in copies:
        if not check(copy, report).ok:
            salvage.rescue_objects(copy, report)
    _exchange(copies, report)
    with suppress(Refusal):
        history.snapshot()
    lost = 0
    for copy in copies:
        with copy.lock:
            if not (findings := check(copy, report)).ok and (tip := salvage.rechain(copy, report)):
                copy.force(tip, erase=False)
                lost = max(lost, findings.broken)
    history.timeline.forget()
    return lost


def _exchange(copies: list[Repository], report: Report) -> None:
    for source, target in zip(copies, reversed(copies), strict=True):
        if source is not target and not check(target, report).ok:
            mirror.copy_objects(source, target, report)
