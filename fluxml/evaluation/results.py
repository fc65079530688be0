"""What a study found, as the plain tables that tracking and the report are made from."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fluxml.analysis.significance import compare_losses
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.scoring import ALL, Scored, counted, pooled_loss, row_losses
from fluxml.pipeline.predictor import Predictor


def pooled(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of a score table that cover all series."""
    return scores[scores["series"] == ALL] if scores["series"].nunique() > 1 else scores


@dataclass(frozen=True)
class Results:
    """`target_rows` are the held-out rows. `winner` overrides the choice by validation loss.

    With several `folds`, the rows and scores are those of them all, and `setup` is the last one's.
    `final` is the chosen model fitted to all rows, if that was done.
    """

    setup: PreparedStudy
    target_rows: pd.DataFrame
    scored: dict[str, Scored]
    winner: str | None = None
    folds: tuple["Results", ...] = ()
    final: "Results | None" = None

    @property
    def last_fold(self) -> "Results":
        """For what needs the held-out rows of one split."""
        return replace(self.folds[-1], winner=self.best) if self.folds else self

    @cached_property
    def untested(self) -> dict[str, str]:
        """The series that have no scored test row, each with the reason."""
        tested = set(self.target_rows["series"][scored_mask(self.target_rows, Role.TEST)])
        rows = self.setup.target_rows.dropna(subset="observed")
        spans = rows.groupby("series", observed=True)["time"].agg(["min", "max"])
        trained = set(rows["series"][rows["role"] == Role.TRAIN])
        held_out = set(self.target_rows["series"][self.target_rows["role"] == Role.TEST])

        def reason(name: str) -> str:
            if name not in spans.index:
                return "its target was never measured"
            if name in held_out:
                return "each of its test rows lacks an input or its history"
            period = "test" if name in trained else "training"
            first, last = spans.loc[name]
            return f"its record, from {first:%Y-%m-%d} to {last:%Y-%m-%d}, has nothing in the {period} period"

        return {name: reason(name) for name in self.setup.table.series if name not in tested}

    @cached_property
    def validation_losses(self) -> pd.Series:
        """Lowest first."""
        objective = self.setup.study.objective
        losses = {
            k: pooled_loss(self.target_rows, s.fit.mean, objective, Role.VALIDATION)
            for k, s in self.scored.items()
        }
        return pd.Series(losses).sort_values(kind="stable")

    @property
    def ranking(self) -> list[str]:
        return list(self.validation_losses.index)

    @property
    def best(self) -> str:
        return self.winner or self.ranking[0]

    @property
    def unlike_series(self) -> bool:
        """Whether the series differ in size, so that any model explains their pooled variance."""
        return self.setup.task.family == "forecast" and len(self.setup.table.series) > 1

    def leader(self, model: str) -> str | None:
        """The label of a model's variant that is best on validation rows."""
        return next(
            (label for label in self.ranking if self.scored[label].fit.candidate.model == model), None
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        return pd.concat([scored.scores for scored in self.scored.values()], ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        return pd.concat([scored.test_rows() for scored in self.scored.values()], ignore_index=True)

    def scored_rows(self, label: str) -> pd.DataFrame:
        """A candidate's predictions on the test rows that all are compared on."""
        rows = self.scored[label].rows()[scored_mask(self.target_rows, Role.TEST)]
        return rows.sort_values("time", kind="stable") if self.setup.split.months else rows

    def chosen_rows(self) -> pd.DataFrame:
        """The predictions that the headline scores: the chosen model's, on test rows that it was not fitted to."""
        return self.scored_rows(self.best)

    def compared_with(self, reference: str, labels: list[str] | None = None) -> pd.DataFrame:
        """The test losses of `labels` (default: all) against the reference's, by block bootstrap."""
        study = self.setup.study
        rows = counted(self.target_rows, study.objective, Role.TEST)
        means = {k: self.scored[k].fit.mean for k in dict.fromkeys([reference, *(labels or self.ranking)])}
        losses = pd.DataFrame(
            {k: row_losses(self.target_rows, v, study.objective)[rows] for k, v in means.items()}
        )
        squares = pd.Series(
            {k: np.mean((v - self.target_rows["observed"])[rows] ** 2) for k, v in means.items()}
        )
        time, root = self.target_rows["time"][rows].to_numpy(), study.objective == "rmse"
        return compare_losses(losses, time, reference, root, study.seed, None if root else squares)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        return self.compared_with(self.best)

    def predictor(self) -> Predictor:
        setup, best = (self.final or self).setup, (self.final or self).scored[self.best]
        used = {name for _, member in best.fit.members for name in member.inputs}
        task = setup.task.narrowed(used)
        steps = {
            k: step
            for k, step in setup.steps.items()
            if step.in_prediction or setup.changed[k] & set(task.needs)
        }
        return Predictor(
            self.best,
            setup.layout,
            setup.study.site,
            setup.identity,
            json.loads(setup.source.sites.to_json(orient="index")),
            steps,
            task,
            best.fit.members,
            best.intervals,
            best.fit.spread is not None,
        )
