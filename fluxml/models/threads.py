"""How many threads the numerical libraries use.

Their idle threads spin, so on a busy machine several threads cost many times the work of one.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=threads):
            yield
    finally:
        torch.set_num_threads(before)


def tree_threads() -> int:
    """On macOS, torch and LightGBM bring two OpenMP libraries, which crash if both start threads."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the pools takes longer than a small job, and only an import can add one."""
    return ThreadpoolController()
