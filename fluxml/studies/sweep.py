"""Sweeps: searching a model's settings on validation rows, and publishing the winner."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd
from pydantic import Field

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.core import carry_out
from fluxml.evaluation.leaderboard import entries_of
from fluxml.evaluation.preparation import Plan, PreparedStudy, plan_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Study
from fluxml.evaluation.trials import Trials
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.folders import SUMMARY, copy_files, run_files
from fluxml.io.export import write_csv
from fluxml.models import registry
from fluxml.report.sections.sweep import against_default, sweep_section, trial_table
from fluxml.settings import Settings
from fluxml.studies.each import Entry, Leaderboard, for_each
from fluxml.studies.outputs import Output, open_output
from fluxml.studies.publishing import Extras, publish
from fluxml.studies.registration import check_registration, registration
from fluxml.studies.run_logging import log_candidate, log_study
from fluxml.studies.runner import Finished
from fluxml.studies.series_sources import SeriesSources
from fluxml.studies.sources import Source, open_source
from fluxml.studies.spaces import load_space
from fluxml.tracking.entries import safe_key
from fluxml.tracking.runs import SWEEP, TRIAL, Recording, Run, is_project_run, sync
from fluxml.tracking.store import SQLITE, store_key, sweep_folder, tracking_uri
from fluxml.tuning.search import Sampler, Search, TrialRecord
from fluxml.tuning.space import SearchSpace
from fluxml.tuning.storage import open_storage

# The study keys that no trial's value depends on, and that may therefore change when a sweep is resumed.
INCIDENTAL = {
    *("format_version", "name", "models", "baselines", "featured", "params", "variants", "repeats", "scores"),
    *("example", "analyses", "registry", "preset", "presets", "pooling"),
}


class SweepOptions(Settings):
    """The options of `fluxml sweep`. `trials` counts those of earlier runs under the same `name`."""

    model: str
    trials: int = Field(30, ge=1)
    space: Path | None = None
    name: str | None = Field(None, min_length=1, max_length=70)
    sampler: Sampler = "tpe"
    pruner: Literal["median", "none"] = "median"
    timeout: float | None = Field(None, gt=0)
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

    def _total(self) -> int:
        grid = self.trials.search.grid
        return min(self.options.trials, len(grid)) if grid else self.options.trials

    def outcome(self) -> str:
        """A digest of all that the published results depend on."""
        study = self.trials.setup.study.model_dump(mode="json", exclude={"data", "analyses", "presets"})
        state = [self.trials.search.id, len(self.trials.search.records()), study, store_key()]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:32]

    def _published(self) -> Path | None:
        """The folder that holds this sweep's results, if they are complete and nothing has changed."""
        known = self.trials.search.recalled("published")
        if (
            known
            and known["outcome"] == self.outcome()
            and len(self.trials.search.records()) >= self._total()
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
        search, default = self.trials.search, self.trials.default
        run = output.run if output else Run(Recording(), "")
        log_study(run, self.trials.setup)
        options = self.options.model_dump(include={"model", "trials", "sampler", "pruner", "timeout"})
        run.log(
            {"sweep": options | {"name": self.name}, "searched": search.space.described()},
            tags={SWEEP: search.id},
        )
        records = self._complete(run, executor, progress)
        table = trial_table(records, search.space)
        if output:
            output.folder.write(lambda stage: write_csv(table, stage / "trials.csv"))
        best = _best(records)
        params = self.trials.params(best.point)

        def with_winner(setup: PreparedStudy) -> PreparedStudy:
            tuned = replace(setup.candidates[0], label=default.model, params=params)
            return replace(setup, candidates=[tuned, *setup.candidates])

        results = carry_out(
            self.plan.changed(with_winner), executor, progress, partial(log_candidate, run), default.model
        )
        run.log({"best": best.point}, {"best_trial": best.number, "best_trial_objective": best.value})
        details = {
            "name": self.name,
            "trials": len(records),
            "best_trial": best.number,
            "best_params": params,
        }
        sections = [sweep_section(results, default, search, records, best)]
        return Swept(
            results, table, Extras(sections, [against_default(results, default)], {"sweep": details})
        )

    def publish(self, output: Output, executor: Executor, progress: Progress, started: float) -> Results:
        swept = self.evaluate(executor, progress, output)
        publish(output, swept.results, swept.extras, started)
        self.swept[:] = [swept]
        return swept.results

    def _complete(self, run: Run, executor: Executor, progress: Progress) -> list[TrialRecord]:
        """A trial goes to Optuna first. MLflow is then given whatever it lacks, from earlier runs too."""
        search, options, total = self.trials.search, self.options, self._total()
        if search.is_begun:
            run.continue_sweep(search.id)
        search.give_up_on_crashers()
        earlier = search.records()
        progress("trials", len(earlier), max(total, len(earlier)))
        for record in earlier:
            self._log(run, record)
        missing = max(0, options.trials - len(earlier))
        with closing(self.trials.run(executor, missing, options.timeout, options.pruner == "median")) as new:
            for done, record in enumerate(new, len(earlier) + 1):
                self._log(run, record)
                progress("trials", done, max(total, done))
        return search.records()

    def _log(self, run: Run, record: TrialRecord) -> None:
        facts: dict[str, Any] = {**record.facts, "state": record.state}
        seconds = facts.pop("seconds", 0)
        tags = {f"fluxml.{key}": value for key, value in facts.items() if value}
        tags |= {SWEEP: self.trials.search.id, TRIAL: str(record.number)}
        params = self.trials.params(record.point) if record.point else {}
        with run.child(f"trial {record.number}", seconds, tags) as child:
            metrics = {"validation_objective": record.value, "seconds": seconds}
            child.log(params | {"model": self.options.model}, metrics, {"validation_loss": record.curve})
            if record.state == "FAIL":
                child.fail()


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
    study, space = _searched(study, options)
    plan = plan_study(study, open_source(data, study.data, study.site, study.example))
    if plan.folds[0].split.months:  # the months that one turn is tuned on are the next turn's test months
        plan = replace(plan, folds=plan.folds[:1])
    plan = plan.changed(partial(_narrowed, model=options.model))
    setup = plan.folds[0]
    if keep:
        check_registration(setup)
    basis = _basis(plan, space)
    digest = hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()
    name = options.name or f"{study.name[:30]}-{options.model[:30]}-{digest[:8]}"
    with open_storage(_location(options.storage) if keep else None, safe_key(name)) as storage:
        search = Search(storage, name, space, basis, options.sampler, study.seed)
        yield Sweep(name, options, Trials(setup, setup.candidates[0], search), plan)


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
    _searched(study, options)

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


def uses_gpus(study: Study, model: str) -> bool:
    return hasattr(registry(study.task_kind.family)[model], "device")


def _searched(study: Study, options: SweepOptions) -> tuple[Study, SearchSpace]:
    """The study of the swept model beside the baselines, and the space."""
    model = options.model
    variants = {name: grid for name, grid in study.variants.items() if name != model}
    study = study.model_copy(
        update={"models": [model, *study.baselines], "variants": variants, "featured": None}
    )
    model_kinds(study)
    return study, load_space(study.task_kind.family, model, study.params.get(model, {}), options.space)


def _narrowed(setup: PreparedStudy, model: str) -> PreparedStudy:
    """The default comes first. Of several input sets, the sweep and its baselines use the largest."""
    own = max((each for each in setup.candidates if each.model == model), key=lambda each: len(each.inputs))
    rivals = [each for each in setup.candidates if each.model != model]
    rivals = [each for each in rivals if not own.input_set or each.input_set in ("", own.input_set)]
    return replace(setup, candidates=[replace(own, label=f"{model}/default"), *rivals])


def _basis(plan: Plan, space: SearchSpace) -> dict[str, Any]:
    """Trials are judged on the first fold, whose validation rows no fold tests."""
    setup, default = plan.folds[0], plan.folds[0].candidates[0]
    study = setup.study.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
    reading = {key: value for key, value in study.pop("data", {}).items() if key not in ("files", "sites")}
    if split := {key: value for key, value in study.pop("split", {}).items() if key != "folds"}:
        study["split"] = split
    periods = setup.split.model_copy(update={"test_until": plan.folds[-1].split.test_until})
    sites = hashlib.sha256(setup.source.sites.to_json().encode()).hexdigest()[:16]
    return {
        "the model": default.model,
        **{f"the key 'data.{key}'": value for key, value in reading.items()},
        "the data's digest": setup.digest,
        **({} if setup.source.sites.empty else {"the site table's digest": sites}),
        **({"the key 'pooling'": "by_site"} if getattr(setup.task, "pool", None) else {}),
        **{f"'{name}' in the space": value for name, value in space.described().items()},
        **{f"the key '{key}'": value for key, value in study.items()},
        **{f"'params.{default.model}.{k}'": v for k, v in default.params.items() if k != "device"},
        "the inputs": list(default.inputs),
        "the split": periods.model_dump(mode="json", exclude_defaults=True),
    }


def _location(storage: str | None) -> str:
    if storage and storage.startswith(SQLITE):
        storage = f"{SQLITE}{Path(storage.removeprefix(SQLITE)).resolve()}"
    if storage == tracking_uri():
        raise InputError("--storage is MLflow's own store, whose tables collide with Optuna's. Give another.")
    return storage or str(sweep_folder())


def _best(records: list[TrialRecord]) -> TrialRecord:
    if complete := [record for record in records if record.state == "COMPLETE"]:
        return min(complete, key=lambda record: record.value)
    errors = (record.facts["error"] for record in records if "error" in record.facts)
    raise InputError(
        f"None of the {len(records)} trials was completed: "
        f"{next(chain(errors, ['the time ran out']))}. Change the space, or give more --trials or --timeout."
    )
