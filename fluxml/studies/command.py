"""What a command tells the driver, and what the driver gives it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, cast

import pandas as pd

from fluxml.data.options import DataOptions, Site
from fluxml.data.table import Table
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.settings import Settings
from fluxml.sources.opening import Source, open_source
from fluxml.tracking.handover import Purpose, Registration
from fluxml.tracking.runs import Run


class Input(Protocol):
    """What a command has read. As a rule, it is a `Table`."""

    @property
    def name(self) -> str: ...

    @property
    def files(self) -> Sequence[Path]: ...

    def digest(self) -> str: ...


Data = TypeVar("Data", bound=Input)
Prepared = TypeVar("Prepared")
Results = TypeVar("Results")


class Reading(NamedTuple):
    """How files are read, and the simulated example that stands in for none."""

    options: DataOptions = DataOptions()
    site: Site = Site()
    example: str | None = None


@dataclass(frozen=True)
class Context:
    """The driver's services. Without tracking, `run` discards what it is told, and there are no `checkpoints`.

    checkpoints  a folder that survives a kill, for the same command on the same data to resume from
    out          the folder that the user has named, which may hold an earlier run's results
    held         context managers that are to stay open until the command has ended
    """

    executor: Executor
    progress: Progress = silent
    run: Run = field(default_factory=Run.untracked)
    is_tracked: bool = False
    checkpoints: Path | None = None
    out: Path | None = None
    held: ExitStack = field(default_factory=ExitStack)


class Command(Generic[Data, Prepared, Results]):
    """A subclass needs a `name` and writes `compute` and `write`. For `--each` it is sent to workers, so it must pickle."""

    name: str  # of its MLflow experiment, and of the folder that it gets without --out
    loss = "loss"  # in words, what a leaderboard ranks by
    outputs: ClassVar[
        list[str]
    ] = []  # files that it always writes: a user's file of that name is refused early
    incidental: ClassVar[set[str]] = set()  # keys of the settings on which no checkpoint depends
    shares_workers: ClassVar[bool] = False  # under --each the series take turns, and each has all the workers

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def reading(self) -> Reading:
        return Reading()

    @property
    def other_inputs(self) -> list[Path]:
        """Files besides the data that the results must not replace."""
        return []

    def read(self, source: Source, progress: Progress) -> Data:
        return cast(Data, open_source(source, *self.reading))

    def prepare(self, data: Data, context: Context) -> Prepared:
        """Refuse all bad input, before a folder or a run exists."""
        return cast(Prepared, data)

    def compute(self, prepared: Prepared, context: Context) -> Results:
        raise NotImplementedError

    def write(self, results: Results, folder: Path, context: Context) -> dict[str, Any]:
        """Put the results into the folder, and return what summary.json is to say of them."""
        raise NotImplementedError

    def title(self, data: Data, prepared: Prepared) -> str:
        """The name of the run."""
        return f"{self.name} {data.name}"

    def fingerprint(self, prepared: Prepared) -> Any:
        """Whatever the results depend on, other than the settings, the data and this class's own code."""
        return None

    def earlier_results(self, prepared: Prepared) -> Path | None:
        """A folder that already holds these very results."""
        return None

    def registration(self, prepared: Prepared, series: str = "") -> Registration | None:
        """How the folder `model` among the results is registered. `series` is given under `--each`."""
        return None

    def claim(self, prepared: Prepared | None, series: str = "") -> tuple[Registration, Purpose] | None:
        """A name that the user has chosen, which is checked before any fitting.

        Without `prepared`, the purpose is what the settings seem to say. A refusal is then checked again with it.
        """
        return None

    def compared_on(self, prepared: Prepared) -> Table | None:
        """The rows on which the gate compares the model with the champion."""
        return None

    def entries(self, results: Results) -> pd.DataFrame:
        """A series' rows of the leaderboard: one for each model, with `model`, `loss`, `chosen` and any scores."""
        raise NotImplementedError


AnyCommand = Command[Any, Any, Any]


@dataclass(frozen=True)
class Finished(Generic[Results]):
    """`summary` is the content of summary.json in `folder`. Without a folder, it is empty.

    A command that had finished before is not computed again, and has no `results`. `unsent` says what has not
    reached the tracking store, and `notes` tell of what earlier commands have left. `registered` has the summary
    of each run whose model was registered: under `--each`, there is one for each series.
    """

    results: Results | None
    folder: Path | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    unsent: str = ""
    notes: Sequence[str] = ()
    registered: Sequence[dict[str, Any]] = ()
