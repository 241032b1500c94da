"""Settings of the whole process, for a quick start, short waits and a small resident size."""

import gc
import importlib
import os
import sys
import time
from contextlib import suppress

from tagmemd.heap import return_memory

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LULL_CPU_SECONDS = 0.05


def before_loading() -> None:
    """Call it before the rest of the daemon is imported."""
    # Modules and entries live as long as the daemon, so collecting among them only costs time.
    gc.disable()
    # A request gives up the interpreter several times, and by default waits 5 ms behind long work each time.
    sys.setswitchinterval(0.0005)
    if sys.platform == "linux":
        import ctypes

        # Left to itself, glibc stops returning CSV-sized buffers to the system, and keeps some for each thread.
        with suppress(AttributeError):
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_M_MMAP_THRESHOLD, 2**20)
            mallopt(_M_ARENA_MAX, 2)
            # Or the heap would grow and shrink again for the receive buffer of every request.
            mallopt(_M_TRIM_THRESHOLD, 2 * 2**20)
    # aiohttp would load the system's certificates twice, for a client that the daemon never uses.
    saved = os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_FILE"] = os.devnull
    importlib.import_module("aiohttp")
    del os.environ["SSL_CERT_FILE"]
    if saved is not None:
        os.environ["SSL_CERT_FILE"] = saved


def after_loading() -> None:
    gc.freeze()
    # A full collection stops every thread, for 0.1 s after a large import. So it is left to `Tidying`.
    gc.set_threshold(10_000, 5, 200)
    gc.enable()


class Tidying:
    """Gives memory back in the first lull after some work."""

    def __init__(self) -> None:
        self._used = time.process_time()
        self._has_worked = False

    def refresh(self) -> None:
        is_working = time.process_time() - self._used > _LULL_CPU_SECONDS
        if self._has_worked and not is_working:
            # The count is of the younger collections since the last full one.
            if gc.get_count()[2]:
                gc.collect()
            return_memory()
        self._used, self._has_worked = time.process_time(), is_working
