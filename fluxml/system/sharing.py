"""Borrowing settings that belong to the whole process, so that its owner gets them back as they were."""

import logging
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_environment_lock = threading.RLock()
_lock = threading.Lock()
_logger_users: Counter[str] = Counter()
_logger_levels: dict[str, int] = {}  # as they were before the first of those users


@contextmanager
def temporary_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for a short block, and undo whatever else it sets. Threads take turns."""
    with _environment_lock:
        before = dict(os.environ)
        try:
            os.environ.update(variables)
            yield
        finally:
            for name in os.environ.keys() - before.keys():
                del os.environ[name]
            os.environ.update({name: value for name, value in before.items() if os.getenv(name) != value})


@contextmanager
def quiet_logger(name: str, level: int) -> Iterator[None]:
    """Give a library's logger this level until the last thread has left such a block."""
    logger = logging.getLogger(name)
    with _lock:
        _logger_levels.setdefault(name, logger.level)
        _logger_users[name] += 1
        logger.setLevel(level)
    try:
        yield
    finally:
        with _lock:
            _logger_users[name] -= 1
            if not _logger_users[name]:
                logger.setLevel(_logger_levels.pop(name))


class _WarningFilters:
    """pandas and scikit-learn use `warnings.catch_warnings`, which threads cannot share.

    When two such blocks overlap, the one that ends last puts back the other's temporary filters for good.
    """

    def __init__(self) -> None:
        self.threads: list[int] = []
        self.overlapped = False
        self.before: list[object] = []

    @contextmanager
    def kept(self) -> Iterator[None]:
        """If threads have been in such blocks at once, the last to leave restores the warning filters."""
        thread = threading.get_ident()
        with _lock:
            if not self.threads:
                self.before = list(warnings.filters)
                self.overlapped = False
            self.threads.append(thread)
            self.overlapped |= len(set(self.threads)) > 1
        try:
            yield
        finally:
            with _lock:
                self.threads.remove(thread)
                if self.overlapped and not self.threads:
                    warnings.resetwarnings()
                    warnings.filters.extend(self.before)  # type: ignore[attr-defined]


warning_filters_kept = _WarningFilters().kept
