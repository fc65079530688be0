"""Saved models on measurements that they have not seen, beside their own test."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

import pandas as pd

from fluxml.analysis import drift
from fluxml.analysis.intervals import BOUNDS
from fluxml.data.table import Table, seconds_of
from fluxml.errors import InputError
from fluxml.evaluation.card import ModelCard
from fluxml.models.threads import thread_limit
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.task import KEYS, Task
from fluxml.pipeline.uncertainty import quantiles


class SavedModel(NamedTuple):
    predictor: Predictor
    card: ModelCard

    @classmethod
    def of(cls, predictor: Predictor, card: ModelCard) -> "SavedModel":
        """With the steps that the study applied to its target, so that new rows are scored as its test rows were."""
        return cls(replace(predictor, steps=card.study_steps() | predictor.steps), card)


@thread_limit(1)
def hindcast(predictor: Predictor, table: Table, after: datetime) -> tuple[pd.DataFrame, Table]:
    """The measured target rows after a time whose inputs are whole, with their predictions; and the prepared table."""
    if table.step_seconds != seconds_of(predictor.layout.step):
        raise InputError(f"The model has steps of {predictor.layout.step}, and {table.name} of {table.step}.")
    site = predictor.site_of(table)
    table = predictor.prepared(table)
    for name in [*predictor.task.needs, *predictor.task.targets]:
        table.find(name)

    def is_new(rows: pd.DataFrame) -> pd.Series:
        return (rows["first_time"] > after) & rows["whole"] & rows["observed"].notna()

    def new_samples(task: Task) -> tuple[pd.DataFrame, Any]:
        samples = task.samples(table, site)
        rows = samples.target_rows
        wanted = is_new(rows).to_numpy().reshape(len(samples.y), -1).any(axis=1)
        if not wanted.any():
            raise InputError(
                f"{table.name} has no measured {', '.join(task.targets)} with all inputs after {after:%Y-%m-%d %H:%M}. "
                "Earlier rows have been trained on. Give newer measurements."
            )
        return rows[wanted.repeat(len(rows) // len(wanted))], samples.x[wanted]

    rows = predictor.averaged(table, new_samples)[is_new]
    lower, upper = quantiles(predictor.intervals, rows)[:, BOUNDS].T
    kept = rows[[*KEYS, "observed", "predicted", "unit", "flag"]].assign(lower=lower, upper=upper)
    return kept.astype(dict.fromkeys(["series", "variable", "flag"], str)).reset_index(drop=True), table


@dataclass(frozen=True)
class Watch:
    """A model on new `rows`. `errors` and `inputs` hold each period beside what the model's card expects."""

    table: Table
    rows: pd.DataFrame
    errors: pd.DataFrame
    inputs: pd.DataFrame
    is_at_home: bool  # the rows are known to come from the model's own site

    @classmethod
    def of(cls, model: SavedModel, table: Table) -> Self:
        is_at_home = model.predictor.is_at_home(table)
        rows, table = hindcast(model.predictor, table, model.card.seen_until)
        task = model.predictor.task
        step = table.step_seconds
        inputs = [name for name in task.needs if name not in task.targets]
        statistics = drift.input_statistics(table.frame[table.time > model.card.seen_until], inputs, step)
        test, climate = model.card.reference()
        known = test["series"].unique()
        if len(known) == len(table.series) == 1 and not drift.is_coarse(step):  # whatever its file is called
            test, climate = (each.assign(series=table.series[0]) for each in (test, climate))
        errors = drift.errors_beside(drift.error_sums(rows, step, "period"), test)
        if errors["scale"].isna().all():
            raise InputError(
                f"{table.name} has none of the series that were tested: {', '.join(known[:10])}."
            )
        return cls(table, rows, errors, drift.inputs_beside(statistics, climate), is_at_home)

    @cached_property
    def findings(self) -> pd.DataFrame:
        found = [drift.error_findings(self.errors), drift.input_findings(self.inputs)]
        return pd.concat([each for each in found if len(each)] or found[:1], ignore_index=True)

    @property
    def drifted(self) -> bool:
        return not self.findings.empty

    def scores(self, by: list[str]) -> pd.DataFrame:
        """The scores over the groups `by`, beside those of the test's same seasons."""
        errors = self.errors.dropna(subset="scale")
        names = [*drift.TERMS, *(f"test_{name}" for name in drift.TERMS)]
        totals = errors[names].mul(errors["n"], axis=0).join(errors[[*by, "n"]]).groupby(by).sum()
        means = totals[names].div(totals["n"], axis=0)
        means = means.assign(
            rmse=means["square"] ** 0.5, test_rmse=means["test_square"] ** 0.5, n=totals["n"]
        )
        shown: list[Any] = [f"{k}{name}" for name in ("rmse", "bias", "coverage") for k in ("", "test_")]
        return means[["n", *shown]].reset_index()
