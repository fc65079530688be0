"""`fluxml run`: compare a study's models."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.data.table import Table
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.core import carry_out
from fluxml.evaluation.leaderboard import entries_of
from fluxml.evaluation.preparation import Plan, plan_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.report.page import Section
from fluxml.sources.opening import Source
from fluxml.studies.analysis import ANALYSES
from fluxml.studies.command import Context, Finished
from fluxml.studies.driver import drive
from fluxml.studies.publishing import Extras, write_study
from fluxml.studies.run_logging import log_candidate, log_study
from fluxml.studies.study_command import StudyCommand
from fluxml.system.versions import code_digest


class RunCommand(StudyCommand[Plan, Results]):
    def __init__(self, study: Study) -> None:
        super().__init__(study)
        model_kinds(study)
        self.analyses = [
            ANALYSES[name].parse(keys, f"analyses.{name}") for name, keys in study.analyses.items()
        ]

    def prepare(self, data: Table, context: Context) -> Plan:
        plan = plan_study(self.study, data)
        for analysis in self.analyses:
            analysis.check(plan.folds[-1])
        return plan

    def compute(self, prepared: Plan, context: Context) -> Results:
        listener = None
        if context.is_tracked:
            log_study(context.run, prepared.folds[-1])
            listener = partial(log_candidate, context.run)
        return carry_out(
            prepared, context.executor, context.progress, listener, checkpoints=context.checkpoints
        )

    def write(self, results: Results, folder: Path, context: Context) -> dict[str, Any]:
        sections: list[Section] = []
        steps = len(self.analyses) + 1
        for done, analysis in enumerate(self.analyses):
            context.progress("report", done, steps)
            analysed = results if analysis.pools_folds else results.last_fold
            sections += analysis.run(analysed, context.executor, context.progress)
        summary = write_study(folder, results, Extras(sections), context.run)
        context.progress("report", steps, steps)
        return summary

    def plan(self, prepared: Plan) -> Plan:
        return prepared

    def fingerprint(self, prepared: Plan) -> Any:
        return super().fingerprint(prepared), code_digest(*map(type, self.analyses))

    def entries(self, results: Results) -> pd.DataFrame:
        return entries_of(results)


def run_study(
    study: Study,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Finished[Results]:
    """Carry out a study on `data`, or else on its own files or simulated example."""
    return drive(RunCommand(study), data, out, executor, progress)
