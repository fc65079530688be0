"""`fluxml run`: read, evaluate, write and track any study."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.data.table import Table
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.core import carry_out, evaluate
from fluxml.evaluation.leaderboard import entries_of
from fluxml.evaluation.preparation import Plan, plan_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.report.page import Section
from fluxml.report.sections.comparison import score_caption, score_table
from fluxml.sources.opening import Source, open_source
from fluxml.sources.series import SeriesSources
from fluxml.studies.analysis import ANALYSES, Analysis
from fluxml.studies.each import Entry, Leaderboard, for_each
from fluxml.studies.outputs import Output, open_output
from fluxml.studies.publishing import Extras, publish
from fluxml.studies.registration import check_registration, registration
from fluxml.studies.run_logging import log_candidate, log_study
from fluxml.system.folders import state_folder


@dataclass(frozen=True)
class Finished:
    """A finished study: `summary` is the content of summary.json, and `table` the closing scores.

    `unsent` says what has not reached the tracking store, if anything. A sweep that had finished
    before is not fitted again, and has no `results`.
    """

    results: Results | None
    folder: Path
    summary: dict[str, Any]
    caption: str
    table: pd.DataFrame
    unsent: str = ""

    @classmethod
    def of(cls, results: Results, output: Output) -> "Finished":
        shown = score_caption(results), score_table(results)
        return cls(results, output.folder.path, output.summary, *shown, output.unsent)


def run_study(
    study: Study,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Finished:
    """Carry out a study on `data`, or else on its own files or simulated example."""
    started = time.perf_counter()
    _analyses(study)
    progress("data", 0, 1)
    table = open_source(data, study.data, study.site, study.example)
    plan = _checked_plan(study, table)
    check_registration(plan.folds[-1])
    progress("data", 1, 1)
    with (
        or_local(executor) as executor,
        open_output(out, study.name, table.files, study.name, f"{study.name} {table.name}") as output,
    ):
        checkpoints = state_folder() / "fits" / plan.folds[-1].digest
        results = _compare_and_publish(plan, output, executor, progress, started, checkpoints)
        shutil.rmtree(checkpoints, ignore_errors=True)
        output.run.log_folder(output.folder, registration(results.setup))
    return Finished.of(results, output)


def run_each(
    study: Study,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Leaderboard:
    """Carry out a study for every series by itself. Without `track`, nothing is written."""
    _analyses(study)
    model_kinds(study)
    sources = SeriesSources(data, study.data, study.site, study.example)
    loss = f"test {study.objective.upper()}"
    return for_each(partial(_one_site, study), sources, study.name, loss, out, executor, progress, track)


def analysed(results: Results, executor: Executor, progress: Progress = silent) -> Iterator[Section]:
    """The sections of the study's analyses, each made when it is asked for."""
    analyses = _analyses(results.setup.study)
    for done, analysis in enumerate(analyses):
        progress("report", done, len(analyses) + 1)
        yield from analysis.run(results if analysis.pools_folds else results.last_fold, executor, progress)


def _analyses(study: Study) -> list[Analysis]:
    return [ANALYSES[name].parse(options, f"analyses.{name}") for name, options in study.analyses.items()]


def _checked_plan(study: Study, table: Table) -> Plan:
    plan = plan_study(study, table)
    for analysis in _analyses(study):
        analysis.check(plan.folds[-1])
    return plan


def _compare_and_publish(
    plan: Plan,
    output: Output,
    executor: Executor,
    progress: Progress,
    started: float,
    checkpoints: Path | None = None,
) -> Results:
    log_study(output.run, plan.folds[-1])
    results = carry_out(plan, executor, progress, partial(log_candidate, output.run), checkpoints=checkpoints)
    publish(output, results, Extras(analysed(results, executor, progress)), started)
    parts = len(results.setup.study.analyses) + 1
    progress("report", parts, parts)
    return results


def _one_site(study: Study, table: Table, output: Output | None) -> Entry:
    if output is None:
        return Entry(entries_of(evaluate(study, table)))
    started = time.perf_counter()
    results = _compare_and_publish(_checked_plan(study, table), output, Executor(), silent, started)
    return Entry(entries_of(results), registration(results.setup, each=True))
