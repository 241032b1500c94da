"""The daemon's rotated log. It holds no memory text and no token."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        # An exception's message often quotes the input that caused it.
        kind, error, trace = ei
        number = f" (errno {error.errno})" if isinstance(error, OSError) else ""
        return "".join(traceback.format_tb(trace)) + f"{getattr(kind, '__name__', kind)}{number}"


def log_file(home: Path) -> Path:
    return home / "logs" / "tagmemd.log"


def start_logging(home: Path) -> None:
    path = log_file(home)
    path.parent.mkdir(exist_ok=True)
    handler = RotatingFileHandler(path, maxBytes=2**20, backupCount=3, encoding="utf-8")
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    # Libraries stay at ERROR: their lower levels quote requests and file contents.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.getLogger("tagmemd").setLevel(logging.INFO)
    logging.raiseExceptions = False
