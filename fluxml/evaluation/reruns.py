"""Fitting a study's candidates again for an analysis: with other settings, seeds or rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.data.splits import Role
from fluxml.data.table import Table
from fluxml.evaluation.core import evaluate
from fluxml.evaluation.fitting import Fit
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results
from fluxml.evaluation.study import Registration, Study
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.models.base import Curves
from fluxml.pipeline.trial import Trial, run_trial

Leading = Annotated[int, Field(ge=1)] | Literal["all"]


@dataclass(frozen=True)
class Rerun:
    """`predictions` is repeats × the validation and test `target_rows`, in the user's units."""

    target_rows: pd.DataFrame
    predictions: np.ndarray
    curves: list[Curves]
    seconds: float


def rerun(
    setup: PreparedStudy, trials: Sequence[Trial], executor: Executor, progress: Progress, what: str
) -> list[Rerun]:
    """In the order of `trials`."""
    done: dict[int, Rerun] = {}
    progress(what, 0, len(trials))
    for number, outcome in executor.map(run_trial, setup.problem, trials):
        roles = trials[number].roles
        target_rows = setup.target_rows if roles is None else setup.target_rows.assign(role=roles.ravel())
        target_rows = target_rows[target_rows["role"] >= Role.VALIDATION].reset_index(drop=True)
        curves = [parts[0].curves_ for parts in outcome.ensemble.repeats]
        done[number] = Rerun(
            target_rows, setup.task.decode(target_rows, outcome.output), curves, outcome.seconds
        )
        progress(what, len(done), len(trials))
    return [done[number] for number in range(len(trials))]


def at_new_sites(
    results: Results, label: str, groups: int, executor: Executor, progress: Progress
) -> pd.DataFrame:
    """One repeat's predictions for the test rows of series that it has never seen, which are left out in groups."""
    setup = results.setup
    candidate = results.scored[label].fit.candidate
    dates = setup.split.model_dump(include={"validation_from", "test_from"}) if not setup.split.months else {}
    keys = {
        "models": [candidate.model],
        "params": {candidate.model: candidate.params},
        "variants": {},
        "repeats": 1,
    }
    keys |= {"inputs": list(candidate.inputs), "input_sets": {}, "registry": Registration(refit=False)}
    split = setup.study.split.model_copy(update=dates | {"folds": 1})
    names = setup.source.series
    jobs = [names[first::groups] for first in range(min(groups, len(names)))]
    found = []
    progress("new sites", 0, len(jobs))
    for _, rows in executor.map(
        _left_out, (setup.study.model_copy(update=keys | {"split": split}), setup.source), jobs
    ):
        found.append(rows)
        progress("new sites", len(found), len(jobs))
    tested = results.scored_rows(label)[["time", "series", "variable", "observed"]]
    return tested.astype({"series": str, "variable": str}).merge(pd.concat(found))


def _left_out(shared: tuple[Study, Table], names: list[str]) -> pd.DataFrame:
    study, table = shared
    new = table.frame["series"].isin(names).to_numpy()
    return evaluate(study, table.select(~new)).predictor().predict_table(table.select(new))


def leading(results: Results, count: Leading, admit: Callable[[Fit], bool]) -> list[Fit]:
    """The admitted fits that are best on validation rows. The best of each input set comes before any second."""
    fits = [fit for label in results.ranking if admit(fit := results.scored[label].fit)]
    sets = pd.Series([fit.candidate.input_set for fit in fits])
    order = np.argsort(sets.groupby(sets).cumcount().to_numpy(), kind="stable")
    return [fits[number] for number in order][: None if count == "all" else count]
