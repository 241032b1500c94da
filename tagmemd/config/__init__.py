"""`config.toml`: read, changed without losing the user's comments, and applied without a restart."""

import threading
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from tagmemd import durable, paths
from tagmemd.config.settings import Settings
from tagmemd.errors import Refusal, explain
from tagmemd.messages import say, use_language
from tagmemd.signals import Signal
from tagmemd.text import decode


class Config:
    """Read `current` at each use. While the file is broken, the last good settings stay in force."""

    def __init__(self, home: Path) -> None:
        self.path = home / "config.toml"
        self.current = Settings()
        self.problem: Refusal | None = None
        self.changed: Signal[Settings] = Signal()
        # False while the file is broken and no good version of it has ever been seen.
        self.is_known = False
        self._last_good = home / "last-good-config.toml"
        self._lock = threading.RLock()
        self._seen: bytes | None = None
        self.reload()

    def reload(self) -> None:
        with self._lock:
            try:
                data = self._bytes()
                if data != self._seen:
                    self._seen = data
                    self._apply(self._check(self._parse(data)), data)
            except Refusal as problem:
                if not self.is_known:
                    with suppress(OSError, Refusal):
                        data = self._last_good.read_bytes()
                        self._apply(self._check(self._parse(data)), data)
                self.problem = problem

    def update(self, patch: Mapping[str, Any]) -> Settings:
        """Merge camelCase keys into the file. None puts a key back to its default."""
        with self._lock:
            document = self._parse(self._bytes())
            before = tomlkit.dumps(document)
            try:
                _merge(document, patch)
            except (TOMLKitError, TypeError, ValueError) as error:
                raise self._broken(error) from error
            settings = self._check(document)
            if (after := tomlkit.dumps(document)) != before:
                durable.replace(self.path, after.encode(), private=True)
            self._seen = None
            self._apply(settings, after.encode())
            return settings

    def _bytes(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise self._broken(error) from error

    def _parse(self, data: bytes) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(decode(data, self.path))
        except (TOMLKitError, RecursionError) as error:
            raise self._broken(error) from error

    def _check(self, document: tomlkit.TOMLDocument) -> Settings:
        try:
            return Settings.model_validate(document.unwrap())
        except ValidationError as error:
            raise self._broken(explain(error)) from error

    def _broken(self, cause: object) -> Refusal:
        return Refusal("BAD_CONFIG", say("base.bad_config", path=self.path, cause=cause))

    def _apply(self, settings: Settings, data: bytes) -> None:
        self.problem, self.is_known = None, True
        with suppress(OSError):
            if (self._last_good.read_bytes() if self._last_good.exists() else b"") != data:
                durable.replace(self._last_good, data, private=True)
        use_language(settings.language)
        paths.use_dsh_home(settings.dsh_home)
        if settings != self.current:
            self.current = settings
            self.changed.announce(settings)


def _merge(table: MutableMapping[str, Any], patch: Mapping[str, Any]) -> None:
    for key, value in patch.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping):
            if not isinstance(table.get(key), Mapping):
                table[key] = tomlkit.table()
            _merge(table[key], value)
        else:
            table[key] = value
