"""Sweeps: searching models' settings on validation rows, and publishing the winner."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
from pydantic import BeforeValidator, Field

from fluxml.data.table import Table
from fluxml.evaluation.core import carry_out
from fluxml.evaluation.finalists import best_of_each, saved_trials, winner, with_finalists
from fluxml.evaluation.leaderboard import entries_of
from fluxml.evaluation.preparation import Plan
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Study
from fluxml.evaluation.trials import COUNTLESS, Trials
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.io.export import write_csv
from fluxml.report.sections.sweep import sweep_remarks, sweep_section, trial_table
from fluxml.settings import Settings
from fluxml.sources.opening import Source
from fluxml.sources.series import SeriesSources
from fluxml.studies.each import Entry, Leaderboard, for_each
from fluxml.studies.outputs import Output, open_output
from fluxml.studies.publishing import Extras, publish
from fluxml.studies.registration import check_registration, registration
from fluxml.studies.run_logging import log_candidate, log_study, log_trial
from fluxml.studies.runner import Finished
from fluxml.studies.sweep_setup import location, searched, set_up_sweep
from fluxml.system.folders import SUMMARY, copy_files, run_files
from fluxml.tracking.entries import safe_key
from fluxml.tracking.runs import SWEEP, Recording, Run, is_project_run, sync
from fluxml.tracking.store import store_key
from fluxml.tuning.search import Sampler, TrialRecord
from fluxml.tuning.storage import open_storage

TRIALS = 30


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


class Swept(NamedTuple):
    results: Results
    trials: pd.DataFrame  # the content of trials.csv
    extras: Extras


@dataclass(frozen=True)
class Sweep:
    """A sweep that has been checked, and that this process holds."""

    name: str
    options: SweepOptions
    trials: Trials
    plan: Plan
    kept: list[str]  # the stored settings that differ from today's defaults
    swept: list[Swept] = field(default_factory=list)  # what this process has published

    def run(
        self, executor: Executor | None = None, out: str | Path | None = None, progress: Progress = silent
    ) -> Finished:
        """Run the missing trials; then refit the best, beside the default settings and the baselines.

        A sweep that has done all this before reports what it has.
        """
        setup, search = self.trials.setup, self.trials.search
        started, earlier = time.perf_counter(), self._published()
        same_folder = earlier and (not out or Path(out).resolve() == earlier)
        if earlier and same_folder and not is_project_run():
            unsent = sync()[1]
            return _reported(earlier, unsent and f"Not everything has reached the tracking store: {unsent}.")
        inputs = [*setup.table.files, *filter(None, [self.options.space])]
        with open_output(out, self.name, inputs, setup.study.name, f"sweep {self.name}") as output:
            if earlier:
                log_study(output.run, setup)
                output.folder.write(partial(copy_files, earlier, run_files(earlier)))
                output.run.log_folder(output.folder)
            else:
                with or_local(executor) as executor:
                    results = self.publish(output, executor, progress, started)
                output.run.log_folder(output.folder, registration(setup, self.outcome()))
        if earlier:
            return _reported(output.folder.path, output.unsent)
        place = {"folder": str(output.folder.path.resolve()), "key": output.summary["key"]}
        search.remember("published", place | {"outcome": self.outcome()})
        return Finished.of(results, output)

    @property
    def _by_time(self) -> bool:
        """Whether the timeout alone is the budget. It then counts the seconds of earlier runs too."""
        return bool(self.options.timeout and self.options.trials is None and len(self.trials.defaults) > 1)

    def _remaining(self) -> tuple[int, float | None]:
        """The trials and the seconds that are left."""
        search, seconds = self.trials.search, self.options.timeout
        most = int(min(self.options.trials or (COUNTLESS if self._by_time else TRIALS), search.grid_size))
        if seconds and self._by_time:
            seconds -= search.recalled("seconds") or 0
        return max(0, most - len(search.records())), seconds

    def outcome(self) -> str:
        """A digest of all that the published results depend on."""
        study = self.trials.setup.study.model_dump(mode="json", exclude={"data", "analyses", "presets"})
        state = [self.trials.search.id, len(self.trials.search.records()), study, store_key()]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:32]

    def _published(self) -> Path | None:
        """The folder that holds this sweep's results, if they are complete and nothing has changed."""
        known, (trials, seconds) = self.trials.search.recalled("published"), self._remaining()
        if (
            known
            and known["outcome"] == self.outcome()
            and (not trials or (seconds is not None and seconds <= 0))
        ):
            with suppress(OSError, ValueError):
                folder = Path(known["folder"])
                whole = all((folder / name).exists() for name in run_files(folder))
                if whole and json.loads((folder / SUMMARY).read_bytes()).get("key") == known["key"]:
                    return folder
        return None

    def evaluate(
        self, executor: Executor, progress: Progress = silent, output: Output | None = None
    ) -> Swept:
        """Run the missing trials and the closing comparison. Without an `output`, nothing is written or tracked."""
        trials, several = self.trials, len(self.trials.defaults) > 1
        run = output.run if output else Run(Recording(), "")
        log_study(run, trials.setup)
        options = self.options.model_dump(exclude={"space", "storage"}) | {"name": self.name}
        spaces = {search.model: search.space.described() for search in trials.search.searches.values()}
        described = spaces if several else next(iter(spaces.values()))
        run.log({"sweep": options, "searched": described}, tags={SWEEP: trials.search.id})
        records = self._complete(run, executor, progress)
        table = trial_table(records, trials)
        if output:
            output.folder.write(lambda stage: write_csv(table, stage / "trials.csv"))
        each = best_of_each(saved_trials(records, refit=bool(self.plan.final)))
        best = next(iter(each.values()))
        plan = with_finalists(self.plan, trials, records)
        results = carry_out(plan, executor, progress, partial(log_candidate, run), partial(winner, trials))
        run.log({"best": best.point}, {"best_trial": best.number, "best_trial_objective": best.value})
        details = {
            "name": self.name,
            "trials": len(records),
            "best_trial": best.number,
            "best_params": trials.params(best.model, best.point),
            "models": {model: trials.params(model, record.point) for model, record in each.items()},
        }
        sections = [sweep_section(results, trials, records)]
        remarks = sweep_remarks(results, trials, records, self.kept)
        method = (
            f"We searched the settings of {', '.join(trials.defaults)} in {len(records)} trials with Optuna's sampler "
            f"'{self.options.sampler}', each judged on validation rows."
        )
        return Swept(results, table, Extras(sections, remarks, {"sweep": details}, [method]))

    def publish(self, output: Output, executor: Executor, progress: Progress, started: float) -> Results:
        swept = self.evaluate(executor, progress, output)
        publish(output, swept.results, swept.extras, started)
        self.swept[:] = [swept]
        return swept.results

    def _complete(self, run: Run, executor: Executor, progress: Progress) -> list[TrialRecord]:
        """A trial goes to Optuna first. MLflow is then given whatever it lacks, from earlier runs too."""
        search, started = self.trials.search, time.monotonic()
        if search.is_begun:
            run.continue_sweep(search.id)
        search.give_up_on_crashers()
        earlier, (missing, seconds), before = (
            search.records(),
            self._remaining(),
            search.recalled("seconds") or 0,
        )
        for record in earlier:
            log_trial(run, self.trials, record)

        def tell(done: int) -> None:
            spent, budget = before + time.monotonic() - started, int(self.options.timeout or 0)
            if self._by_time:
                search.remember("seconds", spent)
                progress("seconds of trials", min(int(spent), budget), budget)
            else:
                progress("trials", done, len(earlier) + missing)

        tell(len(earlier))
        with closing(self.trials.run(executor, missing, seconds, self.options.pruner == "median")) as new:
            for done, record in enumerate(new, len(earlier) + 1):
                log_trial(run, self.trials, record)
                tell(done)
        if self._by_time:
            search.remember("seconds", before + time.monotonic() - started)
        return search.records()


def _reported(folder: Path, unsent: str) -> Finished:
    summary = json.loads((folder / SUMMARY).read_bytes())
    caption = (
        f"The sweep had finished before, with {summary['sweep']['trials']} trials. These are its test scores."
    )
    return Finished(None, folder, summary, caption, pd.read_csv(folder / "tables" / "scores.csv"), unsent)


@contextmanager
def open_sweep(study: Study, options: SweepOptions, data: Source = (), keep: bool = True) -> Iterator[Sweep]:
    """Check the space and the data, and take hold of the sweep's state. Nothing is trained or tracked yet.

    Without a name, the sweep is called after its data and settings, so that the same command resumes it.
    Without `keep`, its state is in memory alone.
    """
    place = location(options.storage) if keep else None
    setup = set_up_sweep(study, options.model, options.space, options.folds, options.name, data, place)
    if keep:
        check_registration(setup.plan.folds[0])
    with open_storage(place, safe_key(setup.name)) as storage:
        trials = setup.trials(storage, options.sampler, timed=bool(options.timeout))
        yield Sweep(setup.name, options, trials, setup.plan, setup.kept)


def sweep_each(
    study: Study,
    options: SweepOptions,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Leaderboard:
    """A sweep for every series by itself. They follow one another, and each one's trials share the workers."""
    searched(study, options.model, options.space)

    def one_site(table: Table, output: Output | None) -> Entry:
        name = options.name and f"{options.name}-{table.name}"
        own = study.model_copy(update={"data": study.data.model_copy(update={"sites": None})})
        with open_sweep(own, options.model_copy(update={"name": name}), table, track) as sweep:
            if output is None:
                return Entry(entries_of(sweep.evaluate(workers).results))
            results = sweep.publish(output, workers, silent, time.perf_counter())
            return Entry(entries_of(results), registration(results.setup, sweep.outcome(), each=True))

    sources = SeriesSources(data, study.data, study.site, study.example)
    with or_local(executor) as workers:
        return for_each(
            one_site, sources, study.name, f"test {study.objective.upper()}", out, Executor(), progress, track
        )
