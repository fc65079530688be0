"""Keeping one thread's work off the GPUs.

CUDA reads CUDA_VISIBLE_DEVICES once, so a process that has hidden its GPUs that way never gets them back.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_threads: list[int] = []  # one entry for each open block


@contextmanager
def cpu_only() -> Iterator[None]:
    """In this block and this thread, models find no GPU."""
    thread = threading.get_ident()
    _threads.append(thread)
    try:
        yield
    finally:
        _threads.remove(thread)


def is_cpu_only() -> bool:
    return threading.get_ident() in _threads
