"""What a command tells the tracking store. An event only logs, and a second delivery changes nothing.

`run` is a key that stands for the run until the store has given it an id. Times are in milliseconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from fluxml.tracking.entries import now

# Tags of runs.
KEY = "fluxml.key"
PARENT = "mlflow.parentRunId"
SWEEP = "fluxml.sweep_id"
TRIAL = "fluxml.trial"

Status = Literal["FINISHED", "FAILED", "KILLED"]


@dataclass(frozen=True)
class Start:
    """A child of `parent`, the run `run_id` that `mlflow run` has made, or else a new run in the experiment."""

    run: str
    name: str
    time: int
    tags: dict[str, str]
    parent: str | None = None
    run_id: str | None = None
    experiment_id: str | None = None
    experiment: str = ""
    do: Literal["start"] = "start"


@dataclass(frozen=True)
class Log:
    run: str
    metrics: list[tuple[str, float, int, int]]  # key, value, time and step
    params: dict[str, str]
    tags: dict[str, str]
    do: Literal["log"] = "log"


@dataclass(frozen=True)
class LogData:
    run: str
    name: str
    digest: str
    source: str = ""
    columns: list[str] = field(default_factory=list)
    rows: int = 0
    use: str = "training"
    do: Literal["log_data"] = "log_data"


@dataclass(frozen=True)
class LogFile:
    run: str
    folder: str
    name: str  # its path within the folder, and among the run's artifacts
    do: Literal["log_file"] = "log_file"


@dataclass(frozen=True)
class ContinueSweep:
    """The run takes over the trials of the sweep's earlier runs, so that each is in the store once."""

    run: str
    sweep: str
    do: Literal["continue_sweep"] = "continue_sweep"


@dataclass(frozen=True)
class End:
    run: str
    status: Status
    time: int
    do: Literal["end"] = "end"


Event = Start | Log | LogData | LogFile | ContinueSweep | End


def missing_ends(events: Sequence[Event]) -> list[End]:
    """The runs that a dead command has left open end as KILLED, children first."""
    ended = {event.run for event in events if isinstance(event, End)}
    started = [event.run for event in events if isinstance(event, Start)]
    return [End(run, "KILLED", now()) for run in reversed(started) if run not in ended]


def describe(event: Event) -> str:
    """What the event carries, for a message."""
    match event:
        case Start():
            return f"the run '{event.name}'"
        case Log():
            keys = [*event.params, *(key for key, *_ in event.metrics), *event.tags]
            return f"the values logged with '{keys[0]}'" if keys else "an empty list of values"
        case LogData():
            return f"the dataset '{event.name}'"
        case LogFile():
            return f"the file {event.name}"
        case ContinueSweep():
            return "the link to a sweep's earlier trials"
        case End():
            return "the end of a run"
