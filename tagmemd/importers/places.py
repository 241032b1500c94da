"""The workspace that a file belongs to, for formats that do not say."""

import re
from pathlib import Path

from tagmemd import paths
from tagmemd.importers.locating import LEGACY_CARDS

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
    while rest:
        spelled = {re.sub(r"[^A-Za-z0-9]", "-", child.name): child for child in folder.glob("*/")}
        step = max((name for name in spelled if f"{rest}-".startswith(f"{name}-")), key=len, default="")
        if not step:
            return str(folder / rest)
        folder, rest = spelled[step], rest[len(step) + 1 :]
    return str(folder)
