"""Search by meaning, with the `semantic` extra. Its libraries are imported only once it is in use."""

import logging
import threading
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tagmemd.alerts import Alerts
from tagmemd.config import Config
from tagmemd.config.settings import Settings
from tagmemd.engine.search.document import Reader
from tagmemd.engine.search.files import erase
from tagmemd.messages import say

if TYPE_CHECKING:
    from tagmemd.engine.search.semantic.embedder import Embedder
    from tagmemd.engine.search.semantic.vectors import Cosines

log = logging.getLogger(__name__)

ALERT = "SEMANTIC_MODEL"
_EXTRA = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
# A daemon that starts at login is often up before the network.
_RETRY_SECONDS = (30, 300, 3600)
_CLOSING_SECONDS = 0.5


class Meaning:
    """Runs an embedder while the settings ask for one. Until it has its model, `closeness` is None."""

    def __init__(
        self, folder: Path, config: Config, alerts: Alerts, keys: Callable[[], Iterable[str]], read: Reader
    ) -> None:
        self._folder = folder
        self._config = config
        self._alerts = alerts
        self._keys = keys
        self._read = read
        self._lock = threading.Lock()
        self._model: str | None = None
        self._embedder: Embedder | None = None
        self._thread: threading.Thread | None = None
        self._stopped = threading.Event()
        self._configure(config.current)
        config.changed.connect(self._configure)

    def closeness(self, text: str) -> "Cosines | None":
        embedder = self._embedder
        return embedder.cosines(text) if embedder else None

    def touch(self, keys: Iterable[str]) -> None:
        if embedder := self._embedder:
            embedder.touch(keys)

    def is_settled(self) -> bool:
        embedder = self._embedder
        return not self._model or bool(embedder and embedder.is_settled())

    def rebuild(self) -> None:
        with self._lock:
            self._stop()
            erase(self._folder)
            self._start()

    def close(self) -> None:
        self._config.changed.disconnect(self._configure)
        with self._lock:
            self._stop()
        if self._thread:
            self._thread.join(_CLOSING_SECONDS)

    def _configure(self, settings: Settings) -> None:
        wanted = settings.semantic.enabled and all(map(find_spec, _EXTRA))
        model = settings.semantic.model if wanted else ""
        with self._lock:
            if model != self._model:
                self._stop()
                self._alerts.clear(ALERT)
                self._model = model
                self._start()

    def _stop(self) -> None:
        self._stopped.set()
        embedder, self._embedder = self._embedder, None
        if embedder:
            embedder.stop()

    def _start(self) -> None:
        if self._model:
            self._stopped = threading.Event()
            arguments = self._model, self._stopped
            self._thread = threading.Thread(target=self._run, args=arguments, name="embedder", daemon=True)
            self._thread.start()

    def _run(self, model: str, stopped: threading.Event) -> None:
        pauses = iter(_RETRY_SECONDS)
        while True:
            try:
                self._embed(model, stopped)
                return
            # The hub's client, ONNX Runtime and the tokenizer each have errors of their own.
            except Exception as error:
                log.warning("the embedding model failed: %s", type(error).__name__)
                with self._lock:
                    if stopped.is_set():
                        return
                    self._embedder = None
                    self._alerts.post(ALERT, say("search.no_model", model=model, cause=_cause(error)))
            if stopped.wait(next(pauses, _RETRY_SECONDS[-1])):
                return

    def _embed(self, name: str, stopped: threading.Event) -> None:
        from tagmemd.engine.search.semantic.embedder import Embedder
        from tagmemd.engine.search.semantic.model import Model

        embedder = Embedder(Model(name), self._folder, self._read)
        with self._lock:
            if stopped.is_set():
                return
            self._embedder = embedder
            self._alerts.clear(ALERT)
        embedder.run(self._keys())


def _cause(error: Exception) -> str:
    # The hub's client blames the connection for any failure. The error that it wraps says more.
    return str(error.__cause__ or error).strip().partition("\n")[0][:200] or type(error).__name__
