"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("FLUXML_REAL_DATA", ROOT.parent / "shared" / "data"))


class Unavailable(Exception):
    """The benchmark cannot run here; the message says what is missing."""


@dataclass(frozen=True)
class Bench:
    """The conditions that both sides of every comparison run under."""

    device: str
    threads: int

    def real_file(self, name: str) -> Path:
        if not (REAL_DATA / name).exists():
            raise Unavailable(f"{name} is absent; FLUXML_REAL_DATA names the folder of real data")
        return REAL_DATA / name


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is False if the target is missed or the accuracies differ."""

    work: str
    fluxml: str
    beside: str
    result: str
    target: str
    met: bool
    accuracy: str = ""


def timed(function: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """The shortest of some runs in seconds, and the last run's result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result
