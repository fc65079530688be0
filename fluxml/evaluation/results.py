"""What a study found, as the plain tables that tracking and the report are made from."""

from dataclasses import dataclass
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
    """`target_rows` are the held-out rows. `winner` overrides the choice by validation loss."""

    setup: PreparedStudy
    target_rows: pd.DataFrame
    scored: dict[str, Scored]
    winner: str | None = None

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
        return self.setup.task.kind == "forecast" and len(self.setup.table.series) > 1

    def leader(self, model: str) -> str | None:
        """The label of a model's variant that is best on validation rows."""
        return next(
            (label for label in self.ranking if self.scored[label].fit.candidate.model == model), None
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        return pd.concat([scored.scores for scored in self.scored.values()], ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        return pd.concat(
            [scored.test_rows(self.target_rows) for scored in self.scored.values()], ignore_index=True
        )

    def scored_rows(self, label: str) -> pd.DataFrame:
        """A candidate's predictions on the test rows that all are compared on."""
        return self.scored[label].rows(self.target_rows)[scored_mask(self.target_rows, Role.TEST)]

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
        setup, best = self.setup, self.scored[self.best]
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
            steps,
            task,
            best.fit.members,
            best.intervals,
            best.fit.spread is not None,
        )
