"""How many threads the numerical libraries use.

Their idle threads spin, so on a busy machine several threads cost many times the work of one.

OpenMP and MKL keep a count for each calling thread. NumPy's OpenBLAS keeps one for the whole process,
so while several threads hold limits it gets the lowest of them.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import NamedTuple

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from fluxml.system.sharing import warning_filters_kept


class _Pools(NamedTuple):
    of_thread: list[LibController]
    of_process: list[LibController]


_lock = threading.Lock()
_limits: dict[int, list[int]] = {}  # of each thread that holds any, the innermost last
_counts_before: dict[str, int] = {}  # before any thread held a limit: by the library's path, or "torch"


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limit the libraries that have been imported. It imports none, as torch takes a second to load."""
    thread = threading.get_ident()
    with warning_filters_kept(), ExitStack() as restore:
        with _lock:
            pools = _thread_pools(len(sys.modules))
            outermost = thread not in _limits
            _limits.setdefault(thread, []).append(threads)
            restore.callback(_release, thread, pools.of_process)
            _limit_process(pools.of_process)
            if torch := sys.modules.get("torch"):
                # A new thread starts with the count that any thread set last, which may be another's limit.
                own = torch.get_num_threads()
                original = _counts_before.setdefault("torch", own)
                restore.callback(torch.set_num_threads, original if outermost else own)
                torch.set_num_threads(threads)
        for pool in pools.of_thread:
            restore.callback(pool.set_num_threads, pool.num_threads)
            pool.set_num_threads(threads)
        yield


def tree_threads() -> int:
    """0 leaves it to LightGBM. On macOS, its OpenMP library and torch's crash if both start threads."""
    if sys.platform == "darwin":
        return 1
    limits = _limits.get(threading.get_ident())
    return limits[-1] if limits else 0


def _limit_process(pools: list[LibController]) -> None:
    lowest = min(limits[-1] for limits in _limits.values())
    for pool in pools:
        count = pool.num_threads
        _counts_before.setdefault(pool.filepath, count)
        if count != lowest:
            _set_for_process(pool, lowest)


def _set_for_process(pool: LibController, threads: int) -> None:
    """threadpoolctl obeys only the thread that first set OpenBLAS's count, until that claim is cleared."""
    OpenBLASController.clear_controlling_thread(force=True)
    pool.set_num_threads(threads)
    OpenBLASController.clear_controlling_thread()


def _release(thread: int, pools: list[LibController]) -> None:
    with _lock:
        _limits[thread].pop()
        if not _limits[thread]:
            del _limits[thread]
        if _limits:
            _limit_process(pools)
            return
        for pool in _thread_pools(len(sys.modules)).of_process:
            if pool.filepath in _counts_before:
                _set_for_process(pool, _counts_before[pool.filepath])
        _counts_before.clear()


@lru_cache(1)
def _thread_pools(modules: int) -> _Pools:
    """Finding the pools takes longer than a small job, and only an import can add one."""
    pools = _Pools([], [])
    for pool in ThreadpoolController().lib_controllers:
        is_own = pool.internal_api in ("openmp", "mkl") or getattr(pool, "threading_layer", "") == "openmp"
        (pools.of_thread if is_own else pools.of_process).append(pool)
    return pools
