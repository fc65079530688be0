"""Sweeps: searching a model's settings on validation rows, and publishing the winner."""

import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate, model_kinds
from fluxml.evaluation.preparation import PreparedStudy, prepare_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Study
from fluxml.evaluation.trials import Trials
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.folders import SUMMARY, copy_files, run_files
from fluxml.io.export import write_csv
from fluxml.report.sections.sweep import against_default, sweep_section, trial_table
from fluxml.settings import Settings
from fluxml.studies.outputs import Output, open_output
from fluxml.studies.registration import check_registration
from fluxml.studies.run_logging import log_study
from fluxml.studies.runner import Finished, compare, publish
from fluxml.studies.sources import load_table
from fluxml.studies.spaces import load_space
from fluxml.tracking.entries import safe_key
from fluxml.tracking.runs import SWEEP, TRIAL, Run, is_project_run, sync
from fluxml.tracking.store import SQLITE, store_key, sweep_folder, tracking_uri
from fluxml.tuning.search import Sampler, Search, TrialRecord
from fluxml.tuning.space import SearchSpace
from fluxml.tuning.storage import open_storage

# The study keys that no trial's value depends on, and that may therefore change when a sweep is resumed.
INCIDENTAL = {
    *("format_version", "name", "models", "baselines", "featured", "params", "variants", "repeats", "scores"),
    *("example", "analyses", "registry", "preset", "presets"),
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


@dataclass(frozen=True)
class Sweep:
    """A sweep that has been checked, and that this process holds."""

    name: str
    options: SweepOptions
    trials: Trials

    @property
    def can_use_gpus(self) -> bool:
        return hasattr(self.trials.default.kind, "device")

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
        tags = {} if earlier else {SWEEP: search.id}
        with open_output(out, self.name, inputs, setup.study.name, f"sweep {self.name}", tags) as output:
            log_study(output.run, setup)
            if earlier:
                output.folder.write(partial(copy_files, earlier, run_files(earlier)))
                output.run.log_folder(output.folder)
            else:
                with or_local(executor) as executor:
                    results = self._search_and_publish(output, executor, progress, started)
        if earlier:
            return _reported(output.folder.path, output.unsent)
        place = {"folder": str(output.folder.path.resolve()), "key": output.summary["key"]}
        search.remember("published", place | {"outcome": self._outcome()})
        return Finished.of(results, output)

    def _total(self) -> int:
        grid = self.trials.search.grid
        return min(self.options.trials, len(grid)) if grid else self.options.trials

    def _outcome(self) -> str:
        """A digest of all that the published results depend on."""
        study = self.trials.setup.study.model_dump(mode="json", exclude={"data", "analyses", "presets"})
        state = [self.trials.search.id, len(self.trials.search.records()), study, store_key()]
        return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()[:32]

    def _published(self) -> Path | None:
        """The folder that holds this sweep's results, if they are complete and nothing has changed."""
        known = self.trials.search.recalled("published")
        if (
            known
            and known["outcome"] == self._outcome()
            and len(self.trials.search.records()) >= self._total()
        ):
            with suppress(OSError, ValueError):
                folder = Path(known["folder"])
                whole = all((folder / name).exists() for name in run_files(folder))
                if whole and json.loads((folder / SUMMARY).read_bytes()).get("key") == known["key"]:
                    return folder
        return None

    def _search_and_publish(
        self, output: Output, executor: Executor, progress: Progress, started: float
    ) -> Results:
        setup, search, default, run = self.trials.setup, self.trials.search, self.trials.default, output.run
        options = self.options.model_dump(include={"model", "trials", "sampler", "pruner", "timeout"})
        run.log({"sweep": options | {"name": self.name}, "searched": search.space.described()})
        records = self._complete(run, executor, progress)
        output.folder.write(lambda stage: write_csv(trial_table(records, search.space), stage / "trials.csv"))
        best = _best(records, output.folder.path)
        params = self.trials.params(best.point)
        rivals = [each for each in setup.candidates if each.model != default.model]
        candidates = [replace(default, label=default.model, params=params), default, *rivals]
        results = compare(run, setup, candidates, executor, progress)
        results = replace(results, winner=results.leader(default.model))
        run.log({"best": best.point}, {"best_trial": best.number, "best_trial_objective": best.value})
        details = {
            "name": self.name,
            "trials": len(records),
            "best_trial": best.number,
            "best_params": params,
        }
        sections = [sweep_section(results, default, search, records, best)]
        remarks = [against_default(results, default)]
        publish(output, results, sections, started, remarks, {"sweep": details}, self._outcome())
        return results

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
def open_sweep(study: Study, options: SweepOptions, data: Sequence[str | Path] = ()) -> Iterator[Sweep]:
    """Check the space and the data, and take hold of the sweep's state. Nothing is trained or tracked yet.

    Without a name, the sweep is called after its data and settings, so that the same command resumes it.
    """
    model = options.model
    variants = {name: grid for name, grid in study.variants.items() if name != model}
    study = study.model_copy(
        update={"models": [model, *study.baselines], "variants": variants, "featured": None}
    )
    model_kinds(study)
    space = load_space(study.task, model, study.params.get(model, {}), options.space)
    setup, default = _narrowed(prepare_study(study, load_table(study, data)), model)
    check_registration(setup)
    basis = _basis(setup, default, space)
    digest = hashlib.sha256(json.dumps(basis, sort_keys=True).encode()).hexdigest()
    name = options.name or f"{study.name[:30]}-{model[:30]}-{digest[:8]}"
    with open_storage(_location(options.storage), safe_key(name)) as storage:
        search = Search(storage, name, space, basis, options.sampler, study.seed)
        yield Sweep(name, options, Trials(setup, default, search))


def _narrowed(setup: PreparedStudy, model: str) -> tuple[PreparedStudy, Candidate]:
    """Of several input sets, the sweep and its baselines use the largest."""
    own = max((each for each in setup.candidates if each.model == model), key=lambda each: len(each.inputs))
    default = replace(own, label=f"{model}/default")
    rivals = [each for each in setup.candidates if each.model != model]
    rivals = [each for each in rivals if not own.input_set or each.input_set in ("", own.input_set)]
    return replace(setup, candidates=[default, *rivals]), default


def _basis(setup: PreparedStudy, default: Candidate, space: SearchSpace) -> dict[str, Any]:
    study = setup.study.model_dump(mode="json", exclude=INCIDENTAL, exclude_defaults=True)
    reading = {key: value for key, value in study.pop("data", {}).items() if key != "files"}
    searched = space.described()
    return {
        "the model": default.model,
        **{f"the key 'data.{key}'": value for key, value in reading.items()},
        "the data's digest": setup.digest,
        **{f"'{name}' in the space": value for name, value in searched.items()},
        **{f"the key '{key}'": value for key, value in study.items()},
        **{f"'params.{default.model}.{k}'": v for k, v in default.params.items() if k != "device"},
        "the inputs": list(default.inputs),
        "the split": setup.split.model_dump(mode="json"),
    }


def _location(storage: str | None) -> str:
    if storage and storage.startswith(SQLITE):
        storage = f"{SQLITE}{Path(storage.removeprefix(SQLITE)).resolve()}"
    if storage == tracking_uri():
        raise InputError("--storage is MLflow's own store, whose tables collide with Optuna's. Give another.")
    return storage or str(sweep_folder())


def _best(records: list[TrialRecord], folder: Path) -> TrialRecord:
    if complete := [record for record in records if record.state == "COMPLETE"]:
        return min(complete, key=lambda record: record.value)
    errors = (record.facts["error"] for record in records if "error" in record.facts)
    raise InputError(
        f"None of the {len(records)} trials in {folder / 'trials.csv'} was completed: "
        f"{next(chain(errors, ['the time ran out']))}. Change the space, or give more --trials or --timeout."
    )
