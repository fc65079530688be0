"""From a study and a table to results: every command, sweep and notebook comes through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.data.table import Table
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fitting import fit_candidates, held_out
from fluxml.evaluation.preparation import Plan, PreparedStudy, plan_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import Scored, score_fit
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.models.threads import thread_limit

# Told each candidate's scores as soon as they are final.
Listener = Callable[[PreparedStudy, Scored], None]


def evaluate(
    study: Study, table: Table, executor: Executor | None = None, progress: Progress = silent
) -> Results:
    """Fit, blend, calibrate and score a study's models. `Results.predictor()` is the chosen one."""
    return carry_out(plan_study(study, table), executor or Executor(), progress)


@thread_limit(1)
def carry_out(
    plan: Plan,
    executor: Executor,
    progress: Progress = silent,
    listener: Listener | None = None,
    choose: Callable[[Results], str | None] | None = None,
    checkpoints: Path | None = None,
) -> Results:
    """The winner is the best on validation rows, unless `choose` names one. Fits are kept in the folder `checkpoints`."""
    if len(plan.folds) == 1:
        results = _fold(plan.folds[0], 1, plan.folds[0].candidates, executor, progress, checkpoints, listener)
    else:
        folds = []
        for number, setup in enumerate(plan.folds, 1):
            progress("folds", number - 1, len(plan.folds))
            folds.append(_fold(setup, number, setup.candidates, executor, progress, checkpoints))
        progress("folds", len(folds), len(folds))
        results = _pooled(folds)
        if listener:
            for scored in results.scored.values():
                listener(results.setup, scored)
    results = replace(results, winner=choose(results) if choose else None)
    if plan.final is None:
        return results
    blends = results.scored[results.best].fit.weights
    wanted = [each for each in plan.final.candidates if blends or each.label == results.best]
    return replace(results, final=_fold(plan.final, 0, wanted, executor, progress, checkpoints))


def _fold(
    setup: PreparedStudy,
    number: int,
    candidates: Sequence[Candidate],
    executor: Executor,
    progress: Progress,
    checkpoints: Path | None,
    listener: Listener | None = None,
) -> Results:
    target_rows, scored = held_out(setup, number), {}
    for fit in fit_candidates(setup, candidates, executor, progress, checkpoints):
        scored[fit.candidate.label] = score_fit(setup.task, target_rows, fit)
        if listener:
            listener(setup, scored[fit.candidate.label])
    return Results(setup, target_rows, {candidate.label: scored[candidate.label] for candidate in candidates})


def _pooled(folds: list[Results]) -> Results:
    """The folds' held-out rows one after another, with the last fold's models."""
    target_rows, scored = pd.concat([fold.target_rows for fold in folds], ignore_index=True), {}
    for label, last in folds[-1].scored.items():
        each = [fold.scored[label] for fold in folds]
        predictions = np.concatenate([one.fit.predictions for one in each], axis=1)
        fit = replace(last.fit, predictions=predictions, seconds=sum(one.fit.seconds for one in each))
        terms = pd.concat([one.terms for one in each], ignore_index=True)
        scored[label] = Scored(fit, last.intervals, target_rows, terms)
    return Results(folds[-1].setup, target_rows, scored, folds=tuple(folds))
