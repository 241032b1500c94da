"""The workspace that a file belongs to, for formats that do not say."""

import re
from collections.abc import Iterator
from pathlib import Path

from tagmemd import paths
from tagmemd.errors import Refusal
from tagmemd.importers.locating import LEGACY_CARDS
from tagmemd.messages import say

_LOOSE_FOLDERS = ("Downloads", "Desktop", "Documents")


def is_instructions(name: str) -> bool:
    """A person writes these. An agent writes its MEMORY.md."""
    return name.lower().startswith(("claude.", "agents.", "gemini."))


def workspace_of(file: Path) -> str:
    """Blank for a file that holds for all of the user's work, or that could lie anywhere."""
    workspace, is_legacy_card, _ = f"{file.as_posix()}/".rpartition(f"/{LEGACY_CARDS}/")
    if is_legacy_card:
        return workspace
    home = paths.user_home()
    below_home = file.relative_to(home).parts if file.is_relative_to(home) else ("",)
    if below_home[:2] == (".claude", "projects") and len(below_home) > 3:
        return _spelled_folder(below_home[2])
    if below_home[0].startswith(".") or file.is_relative_to(paths.dsh_home()):
        return ""
    for folder in file.parents:
        if folder not in (home, *home.parents) and (folder / ".git").exists():
            return str(folder)
    folder = file.parent.parent if file.parent.name.startswith(".") else file.parent
    return (
        str(folder)
        if is_instructions(file.name) and folder != home and folder.name not in _LOOSE_FOLDERS
        else ""
    )


def _spelled_folder(spelling: str) -> str:
    """Claude Code names a project's folder after its path, with a hyphen for all but letters and digits."""
    drive = re.match(r"([A-Za-z])--", spelling)
    folder, rest = (Path(f"{drive[1]}:/"), spelling[3:]) if drive else (Path("/"), spelling[1:])
    readings = list(_readings(folder, rest))
    fewest = min(len(lost) for _, lost in readings)
    folders = {(found / lost).resolve(): found / lost for found, lost in readings if len(lost) == fewest}
    if len(folders) > 1 and not fewest:
        listed = ", ".join(map(str, folders.values()))
        raise Refusal("AMBIGUOUS", say("importing.several_folders", name=spelling, folders=listed))
    folder = next(iter(folders.values()))
    if fewest and not folder.name.strip("-"):
        raise Refusal("AMBIGUOUS", say("importing.no_folder", name=spelling))
    return str(folder)


def _readings(folder: Path, rest: str) -> Iterator[tuple[Path, str]]:
    """Each folder that the spelling can lead to, with the part of it that is left over."""
    yield folder, rest
    for child in sorted(folder.glob("*/")) if rest else ():
        step = re.sub(r"[^A-Za-z0-9]", "-", child.name)
        if rest == step or (rest.startswith(f"{step}-") and rest != f"{step}-"):
            yield from _readings(child, rest[len(step) + 1 :])
