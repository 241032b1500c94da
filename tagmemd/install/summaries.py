"""The lines that `status` and `doctor` both show, each made from one reply of the API."""

from datetime import datetime
from typing import Any

from tagmemd.messages import say


def moment(stored: str | None) -> str:
    """In local time. backup.json may have been written by the plugin, or by hand."""
    try:
        return (
            f"{datetime.fromisoformat(stored).astimezone():%Y-%m-%d %H:%M:%S}" if stored else say("cli.never")
        )
    except (ValueError, OverflowError, OSError):
        return str(stored)


def daemon_line(status: dict[str, Any]) -> str:
    return f"tagmemd {status['version']} " + say("cli.running_at", **status)


def backup_line(backup: dict[str, Any]) -> str:
    return say("cli.backup_state", dir=backup["dir"], last=moment(backup["lastBackupAt"]))


def sync_line(sync: dict[str, Any]) -> str:
    state = say("cli.sync_state", **sync | {"lastRound": moment(sync["lastRound"])})
    return f"{state}\n{sync['error']}" if sync["error"] else state
