"""What passes between a command and its sender, besides events."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Patience:
    """The seconds without progress after which a request is given up: if it keeps failing, and if it hangs."""

    failing: float
    hanging: float


@dataclass(frozen=True)
class Begin:
    """The events of an outbox follow. `fresh` means that none of them has been sent before."""

    outbox: Path | None
    fresh: bool


@dataclass(frozen=True)
class Flush:
    """The outbox has no more events. The answer is a `Receipt`."""

    patience: Patience


@dataclass(frozen=True)
class Call:
    """The answer is `function(client, *arguments)`."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    patience: Patience


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    experiment_id: str


@dataclass(frozen=True)
class Receipt:
    """`finished` has the runs that ended well, by key. `rejected` says what can never arrive, and why."""

    finished: dict[str, StoredRun]
    rejected: list[str]
