"""Settings for a process that is fluxml's own. A user's Python session keeps its own."""

import ctypes
import gc
import platform

YOUNG_OBJECTS = (
    200_000  # Python's 700 make it search the libraries' objects for garbage all through their import
)
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h
KEPT_BYTES, LARGEST_REUSED = 2**28, 2**25


def tune_process() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    if (
        platform.libc_ver()[0] == "glibc"
    ):  # or each training step returns its arrays to the system, and faults them in again
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
