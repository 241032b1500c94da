"""settings.json of dsh-task-memory, which lies beside its database."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tagmemd.config.settings import CardSettings
from tagmemd.importers.formats.json_lines import optional_object


def read_card_settings(database: Path, ours: CardSettings) -> dict[str, Any]:
    """A patch for the config. What the user has set here stays, and a bad value costs only itself."""
    chosen, current = ours.model_dump(by_alias=True, exclude_unset=True), ours.model_dump(by_alias=True)
    patch = {}
    for key, value in optional_object(database.with_name("settings.json")).items():
        if key in current and key not in chosen:
            with suppress(ValidationError):
                patch[key] = CardSettings.model_validate({key: value}).model_dump(by_alias=True)[key]
    changed = {key: value for key, value in patch.items() if value != current[key]}
    return {"cards": changed} if changed else {}
