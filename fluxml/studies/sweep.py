"""`fluxml sweep`: search models' settings on validation rows, and publish the winner."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BeforeValidator, Field

from fluxml.data.table import Table
from fluxml.evaluation.leaderboard import entries_of
from fluxml.evaluation.preparation import Plan
from fluxml.evaluation.study import Study
from fluxml.evaluation.trials import Trials
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.io.export import write_csv
from fluxml.settings import Settings
from fluxml.sources.opening import Source
from fluxml.studies.command import Context, Finished
from fluxml.studies.driver import drive
from fluxml.studies.publishing import write_study
from fluxml.studies.searching import Swept, budget_left, search_and_compare
from fluxml.studies.study_command import StudyCommand
from fluxml.studies.sweep_setup import location, searched, set_up_sweep
from fluxml.system.replacing import is_whole
from fluxml.system.result_folder import read_summary
from fluxml.tracking.entries import safe_key
from fluxml.tracking.handover import Registration
from fluxml.tracking.store import from_store, local_folder
from fluxml.tuning.search import Sampler
from fluxml.tuning.storage import open_storage


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


class SweepOptions(Settings):
    """The options of `fluxml sweep`. `trials` counts those of earlier runs under the same `name`."""

    model: Annotated[str, BeforeValidator(_joined)]
    trials: int | None = Field(None, ge=1)
    space: Path | None = None
    name: str | None = Field(None, min_length=1, max_length=70)
    sampler: Sampler = "tpe"
    pruner: Literal["median", "none"] = "median"
    timeout: float | None = Field(None, gt=0, allow_inf_nan=False)
    folds: int = Field(1, ge=1, le=20)
    storage: str | None = None


@dataclass(frozen=True)
class Sweep:
    """A sweep that has been checked, and that this process holds."""

    name: str
    options: SweepOptions
    trials: Trials
    plan: Plan
    kept: list[str]  # the stored settings that differ from today's defaults
    is_stored: bool

    @property
    def command(self) -> "SweepCommand":
        return SweepCommand(self.trials.setup.study, self.options, held=self)

    def run(
        self, executor: Executor | None = None, out: str | Path | None = None, progress: Progress = silent
    ) -> Finished[Swept]:
        """Run the missing trials, and test and register the best. A sweep that has done so before reports what it has."""
        finished = drive(self.command, self.trials.setup.source, out, executor, progress, self.is_stored)
        if self.is_stored and finished.results and finished.folder:
            place = {"folder": str(from_store(finished.folder)), "key": finished.summary["key"]}
            self.trials.search.remember("published", place | {"outcome": self.outcome()})
        return finished

    def outcome(self) -> str:
        """A digest of all that the published results depend on."""
        keys = self.trials.setup.study.model_dump(
            mode="json", exclude={"data", "analyses", "presets"}, exclude_defaults=True
        )
        state = [self.trials.search.id, len(self.trials.search.records()), keys]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:32]


@contextmanager
def open_sweep(study: Study, options: SweepOptions, data: Source = (), keep: bool = True) -> Iterator[Sweep]:
    """Check the space and the data, and take hold of the sweep's state. Nothing is trained or tracked yet.

    Without a name, the sweep is called after its data and settings, so that the same command resumes it.
    Without `keep`, its state is in memory alone, and it is not tracked.
    """
    place = location(options.storage) if keep else None
    setup = set_up_sweep(study, options.model, options.space, options.folds, options.name, data, place)
    with open_storage(place, safe_key(setup.name)) as storage:
        trials = setup.trials(storage, options.sampler, timed=bool(options.timeout))
        yield Sweep(setup.name, options, trials, setup.plan, setup.kept, keep)


class SweepCommand(StudyCommand[Sweep, Swept]):
    """It runs the sweep that is `held`, or else opens one for each series that it is given."""

    outputs = [*StudyCommand.outputs, "trials.csv"]
    shares_workers = True

    def __init__(self, study: Study, options: SweepOptions, held: Sweep | None = None) -> None:
        super().__init__(study)
        self.options = options
        self.held = held
        if not held:
            searched(study, options.model, options.space)

    @property
    def other_inputs(self) -> list[Path]:
        return [self.options.space] if self.options.space else []

    def read(self, source: Source, progress: Progress) -> Table:
        assert self.held
        return self.held.trials.setup.source

    def prepare(self, data: Table, context: Context) -> Sweep:
        if self.held:
            return self.held
        study = self.study.model_copy(update={"data": self.study.data.model_copy(update={"sites": None})})
        options = self.options.model_copy(
            update={"name": self.options.name and f"{self.options.name}-{data.name}"}
        )
        return context.held.enter_context(open_sweep(study, options, data, context.is_tracked))

    def compute(self, prepared: Sweep, context: Context) -> Swept:
        return search_and_compare(prepared, context)

    def write(self, results: Swept, folder: Path, context: Context) -> dict[str, Any]:
        write_csv(results.trials, folder / "trials.csv")
        return write_study(folder, results.results, results.extras, context.run)

    def title(self, data: Table, prepared: Sweep) -> str:
        return f"sweep {prepared.name}"

    def plan(self, prepared: Sweep) -> Plan:
        return prepared.plan

    def fingerprint(self, prepared: Sweep) -> Any:
        return super().fingerprint(prepared), prepared.trials.search.id, self.options.model_dump_json()

    def earlier_results(self, prepared: Sweep) -> Path | None:
        known = prepared.trials.search.recalled("published")
        if not (known and known["outcome"] == prepared.outcome() and budget_left(prepared).is_spent):
            return None
        folder = local_folder() / known["folder"]
        return folder if is_whole(folder) and read_summary(folder).get("key") == known["key"] else None

    def registration(self, prepared: Sweep, series: str = "") -> Registration:
        return replace(super().registration(prepared, series), key=prepared.outcome())

    def entries(self, results: Swept) -> pd.DataFrame:
        return entries_of(results.results)
