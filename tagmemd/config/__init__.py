"""The settings in force, which follow `config.toml` without a restart."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tagmemd import durable, paths
from tagmemd.config.document import broken, parse_settings, patched
from tagmemd.config.settings import Settings
from tagmemd.errors import Refusal
from tagmemd.messages import use_language
from tagmemd.signals import Signal

__all__ = ["Config", "parse_settings", "patched"]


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
                if (data := self._read()) != self._seen:
                    self._seen = data
                    self._apply(data)
            except Refusal as problem:
                if not self.is_known:
                    with suppress(OSError, Refusal):
                        self._apply(self._last_good.read_bytes())
                self.problem = problem

    def update(self, patch: Mapping[str, Any]) -> Settings:
        with self._lock:
            before = self._read()
            if (after := patched(before, patch, self.path)) != before:
                durable.replace(self.path, after, private=True)
            self.reload()
            return self.current

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            self._seen = None
            raise broken(self.path, error) from error

    def _apply(self, data: bytes) -> None:
        settings = parse_settings(data, self.path)
        self.problem, self.is_known = None, True
        with suppress(OSError):
            if (self._last_good.read_bytes() if self._last_good.exists() else b"") != data:
                durable.replace(self._last_good, data, private=True)
        use_language(settings.language)
        paths.use_dsh_home(settings.dsh_home)
        if settings != self.current:
            self.current = settings
            self.changed.announce(settings)
