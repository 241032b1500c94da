"""The C library's heap."""

import ctypes
import sys


def return_memory() -> None:
    """glibc keeps what has been freed between live blocks, often tens of MB, until it is told to let go."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
