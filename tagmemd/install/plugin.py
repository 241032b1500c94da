"""The copy of the DSH plugin that profiles link to. It stays put when Python or tagmemd is upgraded."""

import json
import logging
from pathlib import Path

from tagmemd import durable, paths
from tagmemd.client import own_command

log = logging.getLogger(__name__)
PACKAGE = "dsh-tagmemd"


def plugin_dir(home: Path) -> Path:
    return home / "dsh-plugin"


def stale_files(home: Path) -> dict[Path, bytes]:
    """What must be written for the copy to match this tagmemd."""
    source, target = paths.bundled("contrib") / "dsh", plugin_dir(home)
    wanted = {
        target / path.relative_to(source): path.read_bytes() for path in source.rglob("*") if path.is_file()
    }
    wanted[target / "launch.json"] = json.dumps({"home": str(home), "command": own_command("serve")}).encode()
    return {path: data for path, data in wanted.items() if not path.exists() or path.read_bytes() != data}


def copy_plugin(home: Path) -> None:
    for path, data in stale_files(home).items():
        durable.replace(path, data)


def refresh_plugin(home: Path) -> None:
    """A failure is no reason not to serve; `tagmemd doctor` reports a stale copy."""
    try:
        if plugin_dir(home).is_dir():
            copy_plugin(home)
    except OSError:
        log.exception("the DSH plugin was not refreshed")
