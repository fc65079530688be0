"""Settings for a process that is fluxml's own. A user's Python session keeps its own."""

import ctypes
import gc
import platform

DEVICE_VARIABLE = "FLUXML_DEVICE"  # stands in for `auto`, where no option can reach a model
# With Python's own 700, it searches the libraries' objects for garbage all through their import.
YOUNG_OBJECTS = 200_000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # glibc's malloc.h
KEPT_BYTES, LARGEST_REUSED = 2**28, 2**25


def thread_variables(threads: int) -> dict[str, str]:
    """The environment that limits the numerical libraries which are yet to be loaded."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}


def tune_process() -> None:
    """glibc would return each training step's arrays to the system, and fault them in again."""
    gc.set_threshold(YOUNG_OBJECTS)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)
