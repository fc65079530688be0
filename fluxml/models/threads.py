"""How many threads the numerical libraries use.

Their idle threads spin, so on a busy machine several threads cost many times the work of one.
"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_limits: list[int] = []


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """It holds for the libraries that have been imported. torch takes a second for that, so it may not be."""
    with ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        _limits.append(threads)
        restore.callback(_limits.pop)
        with _thread_pools(len(sys.modules)).limit(limits=threads):
            yield


def tree_threads() -> int:
    """0 leaves it to LightGBM. On macOS, its OpenMP library and torch's crash if both start threads."""
    return 1 if sys.platform == "darwin" else _limits[-1] if _limits else 0


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the pools takes longer than a small job, and only an import can add one."""
    return ThreadpoolController()
