"""What a study found, as the plain tables that tracking and the report are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from fluxml.analysis.significance import compare_losses
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.fold import Fold, Ranked
from fluxml.evaluation.scoring import ALL, Scored, counted, row_losses
from fluxml.pipeline.predictor import Predictor

CHOSEN = "chosen on validation"  # the label of the folds' winners together, where these differ


def pooled(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of a score table that cover all series."""
    return scores[scores["series"] == ALL] if scores["series"].nunique() > 1 else scores


@dataclass(frozen=True)
class Results(Ranked):
    """A study: one or more `folds`, and the `final` fit to all rows if that was made.

    `target_rows` and `scored` hold the folds' held-out rows one after another, and `setup` is the last fold's.
    The `headline` is what the folds' winners predicted, and `best` is the label of the model that is saved.
    """

    folds: tuple[Fold, ...]
    final: Fold | None = None

    @classmethod
    def of(cls, folds: Sequence[Fold]) -> Self:
        last = folds[-1]
        if len(folds) == 1:
            return cls(last.setup, last.target_rows, last.scored, (last,))
        target_rows = pd.concat([fold.target_rows for fold in folds], ignore_index=True)
        scored = {
            label: _joined([fold.scored[label] for fold in folds], target_rows) for label in last.scored
        }
        return cls(last.setup, target_rows, scored, tuple(folds))

    @property
    def has_folds(self) -> bool:
        """Whether more than one period was tested."""
        return len(self.folds) > 1

    @property
    def saved(self) -> Fold:
        """The fit whose winner is saved: the one to all rows, or else the last fold's."""
        return self.final or self.folds[-1]

    @property
    def best(self) -> str:
        return self.saved.best

    def predictor(self) -> Predictor:
        return self.saved.predictor()

    @property
    def last_fold(self) -> "Results":
        """The last fold as a study by itself, with the saved model as its winner. An analysis can fit it again."""
        return Results.of([replace(self.folds[-1], best=self.best)]) if self.has_folds else self

    @property
    def chosen(self) -> str:
        """The headline's label: that of the winner of every fold, or `CHOSEN` where the winners differ."""
        winners = {fold.best for fold in self.folds}
        return winners.pop() if len(winners) == 1 else CHOSEN

    @cached_property
    def headline(self) -> Scored:
        """Each fold's own winner on that fold's rows.

        One fold's validation rows are another's test rows, so a choice over all folds would flatter its score.
        """
        if self.chosen != CHOSEN:
            return self.scored[self.chosen]
        means = []
        for fold in self.folds:
            fit = fold.winner.fit
            candidate = replace(fit.candidate, label=CHOSEN)
            means.append(
                replace(fold.winner, fit=replace(fit, candidate=candidate, predictions=fit.mean[None]))
            )
        return _joined(means, self.target_rows)

    @property
    def compared(self) -> dict[str, Scored]:
        """The candidates and the headline."""
        return self.scored | {self.chosen: self.headline}

    @property
    def order(self) -> list[str]:
        """The labels of `compared`: the folds' winners if they differ, and then the ranking."""
        return [CHOSEN, *self.ranking] if self.chosen == CHOSEN else self.ranking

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
            own = self.setup.split.own.get(name)
            if own and own.test_from == own.test_until:
                return "its neighbours need its last years to train on"
            period = "test" if name in trained else "training"
            first, last = spans.loc[name]
            return f"its record, from {first:%Y-%m-%d} to {last:%Y-%m-%d}, has nothing in the {period} period"

        return {name: reason(name) for name in self.setup.table.series if name not in tested}

    @property
    def unlike_series(self) -> bool:
        """Whether the series differ in size, so that any model explains their pooled variance."""
        return self.setup.task.family == "forecast" and len(self.setup.table.series) > 1

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The content of scores.csv."""
        return pd.concat([scored.scores for scored in self.compared.values()], ignore_index=True)

    def predictions(self) -> pd.DataFrame:
        """The content of predictions.csv. With folds, `chosen` marks the rows of each fold's winner."""
        rows = pd.concat([scored.test_rows() for scored in self.scored.values()], ignore_index=True)
        if self.has_folds:
            winners = {number: fold.best for number, fold in enumerate(self.folds, 1)}
            rows["chosen"] = rows["model"] == rows["fold"].map(winners)
        return rows

    def scored_rows(self, label: str) -> pd.DataFrame:
        """A candidate's predictions on the test rows that all are compared on."""
        rows = self.compared[label].rows()[scored_mask(self.target_rows, Role.TEST)]
        return rows.sort_values("time", kind="stable") if self.setup.split.months else rows

    def chosen_rows(self) -> pd.DataFrame:
        """The predictions that the headline scores: each fold's own winner on that fold's scored test rows."""
        return self.scored_rows(self.chosen)

    def compared_with(self, reference: str, labels: list[str] | None = None) -> pd.DataFrame:
        """The test losses of `labels` (default: all) against the reference's, by block bootstrap."""
        study = self.setup.study
        rows = counted(self.target_rows, study.objective, Role.TEST)
        losses = {}
        squares = {}
        for label in dict.fromkeys([reference, *(labels or self.order)]):
            predicted = self.compared[label].fit.mean
            losses[label] = row_losses(self.target_rows, predicted, study.objective)[rows]
            squares[label] = np.mean((predicted - self.target_rows["observed"])[rows] ** 2)
        time = self.target_rows["time"][rows].to_numpy()
        root = study.objective == "rmse"
        mean_squares = None if root else pd.Series(squares)
        return compare_losses(pd.DataFrame(losses), time, reference, root, study.seed, mean_squares)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """Every candidate against the headline."""
        return self.compared_with(self.chosen)


def _joined(parts: list[Scored], target_rows: pd.DataFrame) -> Scored:
    """The folds' predictions one after another, with the last fold's models and intervals."""
    last = parts[-1]
    predictions = np.concatenate([part.fit.predictions for part in parts], axis=1)
    fit = replace(last.fit, predictions=predictions, seconds=sum(part.fit.seconds for part in parts))
    terms = pd.concat([part.terms for part in parts], ignore_index=True)
    return Scored(fit, last.intervals, target_rows, terms)
