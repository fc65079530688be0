"""Telling the user how far the work has come."""

from collections.abc import Callable

# Told what is being done, how many of its parts are done, and how many there are.
Progress = Callable[[str, int, int], None]


def silent(what: str, done: int, total: int) -> None:
    """The progress display of those who want none."""
