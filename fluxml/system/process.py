"""Settings for a process that is fluxml's own. A user's Python session keeps its own."""

import ctypes
import gc
import os
import platform

DEVICE_VARIABLE = "FLUXML_DEVICE"  # stands in for `auto`, where no option can reach a model
# With the default of 700, Python searches for garbage all through the import of the libraries.
YOUNG_OBJECTS = 200_000
# The options' numbers in glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
KEPT_BYTES = 2**28
LARGEST_REUSED = 2**25
# For fluxml's own processes, before they import mlflow: nothing leaves the machine unless the user asks for it.
QUIET_MLFLOW = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}

_is_own = False


def thread_variables(threads: int) -> dict[str, str]:
    """The environment that limits the numerical libraries which are yet to be loaded."""
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}


def tune_process() -> None:
    """Take this process as fluxml's own, and set its memory management for numerical work."""
    global _is_own
    _is_own = True
    gc.set_threshold(YOUNG_OBJECTS)
    if platform.libc_ver()[0] == "glibc":
        # It would return each training step's arrays to the system, and fault them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED)


def hide_gpus_if_own() -> None:
    """Hide the GPUs for good, also from models that look for one themselves. A user's session keeps its GPUs."""
    if _is_own:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
