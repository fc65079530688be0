"""Intervals, scores and pooled losses of a fitted candidate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import BOUNDS, Conformal, crps, pit
from fluxml.analysis.scores import RELATIVE, grouped_scores, losses
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import Fit, cross_folds, scored_mask
from fluxml.pipeline.target_rows import COMPLETE, are_forecasts
from fluxml.pipeline.task import Task
from fluxml.pipeline.uncertainty import calibrate, quantiles, with_prediction

ENSEMBLE = "ensemble"
ALL = "all"
GROUP = "all/"  # before a kind of series, such as all/corn
PREDICTION_COLUMNS = [
    "time",
    "series",
    "variable",
    "model",
    "lead",
    "observed",
    "predicted",
    "lower",
    "upper",
    "flag",
    "fold",
]
SCORE_KEYS = ["model", "repeat", "split", "series", "variable", "lead"]


@dataclass(frozen=True)
class Scored:
    """A candidate on the held-out `target_rows`. `terms` has, for each of them, its interval's `lower` and
    `upper` end and what the scores of the distribution are means of."""

    fit: Fit
    intervals: Conformal
    target_rows: pd.DataFrame
    terms: pd.DataFrame

    @cached_property
    def scores(self) -> pd.DataFrame:
        return _score_table(self.target_rows, self.fit, self.terms.drop(columns=["lower", "upper"]))

    def rows(self) -> pd.DataFrame:
        """The held-out rows with this candidate's predictions."""
        bounds = self.terms[["lower", "upper"]]
        return self.target_rows.assign(model=self.fit.candidate.label, predicted=self.fit.mean, **bounds)

    def draws(self, mask: np.ndarray) -> np.ndarray:
        """The predictive distributions of some test rows of a single fold."""
        return quantiles(
            self.intervals, with_prediction(self.target_rows, self.fit.mean, self.fit.spread)[mask]
        )

    def test_rows(self) -> pd.DataFrame:
        """The rows of predictions.csv. Those of a forecast also have their `origin`."""
        columns = [*PREDICTION_COLUMNS, "origin"] if are_forecasts(self.target_rows) else PREDICTION_COLUMNS
        return self.rows().loc[self.target_rows["role"] == Role.TEST, columns]


def ensembles(scores: pd.DataFrame) -> pd.DataFrame:
    """The rows of a score table that score the mean prediction of the repeats."""
    return scores[scores["repeat"] == ENSEMBLE]


def row_losses(target_rows: pd.DataFrame, predicted: np.ndarray, objective: str) -> np.ndarray:
    """Each target row's share of the objective: their mean is the MAE, the MAPE or the square of the RMSE."""
    return losses(target_rows["observed"].to_numpy(), predicted, objective, target_rows["unit"].to_numpy())


def counted(target_rows: pd.DataFrame, objective: str, role: Role) -> np.ndarray:
    """The scored rows of a period for which the objective is defined."""
    return scored_mask(target_rows, role) & np.isfinite(
        row_losses(target_rows, target_rows["observed"].to_numpy(), objective)
    )


def pooled_loss(target_rows: pd.DataFrame, predicted: np.ndarray, objective: str, role: Role) -> float:
    """The objective over a period's complete rows. On validation rows, this is what choices go by."""
    mean = row_losses(target_rows, predicted, objective)[counted(target_rows, objective, role)].mean()
    return float(np.sqrt(mean) if objective == "rmse" else mean)


def score_fit(task: Task, target_rows: pd.DataFrame, fit: Fit) -> Scored:
    predicted = fit.mean
    observed = target_rows["observed"].to_numpy()
    predictions = with_prediction(target_rows, predicted, fit.spread)
    intervals = calibrate(task, predictions[target_rows["role"] == Role.VALIDATION])
    draws = quantiles(intervals, predictions)
    for others, block in cross_folds(target_rows):
        draws[block] = quantiles(calibrate(task, predictions[others]), predictions[block])
    lower, upper = draws[:, BOUNDS].T
    terms = {
        "lower": lower,
        "upper": upper,
        "coverage": (lower <= observed) & (observed <= upper),
        "width": upper - lower,
        "crps": crps(draws, observed),
        "pit": pit(draws, observed, np.random.default_rng(0)),
    }
    return Scored(fit, intervals, target_rows, pd.DataFrame(terms))


def _score_table(target_rows: pd.DataFrame, fit: Fit, means: pd.DataFrame) -> pd.DataFrame:
    predicted = fit.mean
    observed = target_rows["observed"].to_numpy()
    has_skill = target_rows["last"].notna().any()
    tables = []
    for keys, rows, group in _groups(target_rows):
        extra = {name: values.to_numpy()[rows] for name, values in means.items()}
        scored = {ENSEMBLE: grouped_scores(group, observed[rows], predicted[rows], extra)}
        scored |= {
            str(r): grouped_scores(group, observed[rows], p[rows]) for r, p in enumerate(fit.predictions)
        }
        table = pd.concat([keys.join(each).assign(repeat=repeat) for repeat, each in scored.items()])
        if has_skill:
            naive = grouped_scores(group, observed[rows], target_rows["last"].to_numpy()[rows])["mae"]
            share = table["mae"].to_numpy() / naive.where(naive > 0)[table.index].to_numpy()
            table["skill"] = 1 - share.round(6)
        tables.append(table)
    scores = _with_medians(pd.concat(tables, ignore_index=True), target_rows).assign(
        model=fit.candidate.label
    )
    return scores[[*SCORE_KEYS, *scores.columns.drop(SCORE_KEYS)]]


def is_single(scores: pd.DataFrame) -> pd.Series:
    """The rows of a score table that cover one series."""
    return (scores["series"] != ALL) & ~scores["series"].str.startswith(GROUP)


def _with_medians(scores: pd.DataFrame, target_rows: pd.DataFrame) -> pd.DataFrame:
    """In rows that pool series, the `RELATIVE` scores become those of the median series."""
    single = scores[is_single(scores)]
    pools = scores[~is_single(scores)]
    if pools.empty:
        return scores
    kinds = target_rows.drop_duplicates("series").dropna(subset="group")
    pool_of = {series: f"{GROUP}{kind}" for series, kind in zip(kinds["series"], kinds["group"], strict=True)}
    members = [
        single.assign(series=ALL),
        single.assign(series=[pool_of.get(s, "") for s in single["series"]]),
    ]
    keys = SCORE_KEYS[1:]
    medians = pd.concat(members).groupby(keys)[RELATIVE].median()
    scores.loc[pools.index, RELATIVE] = pools[keys].join(medians, on=keys)[RELATIVE]
    return scores


def _groups(target_rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, np.ndarray, np.ndarray]]:
    """Groupings of the target rows: the groups' keys, the target rows in them, and each such target row's group."""
    splits = {
        "validation": scored_mask(target_rows, Role.VALIDATION),
        "test": scored_mask(target_rows, Role.TEST),
    }
    for part in target_rows["part"].cat.categories.drop(""):
        splits[f"test_{part}"] = splits["test"] & (target_rows["part"] == part).to_numpy()
    for flag in target_rows["flag"].cat.categories.drop(COMPLETE):
        splits[f"test_{flag}"] = (
            (target_rows["role"] == Role.TEST) & (target_rows["flag"] == flag)
        ).to_numpy()
    names = [target_rows["series"]]
    if len(target_rows["series"].cat.categories) > 1:
        names.append(pd.Series(ALL, target_rows.index, "category"))
    if 0 < len(target_rows["group"].cat.categories) < len(target_rows["series"].cat.categories):
        names.append(target_rows["group"].cat.rename_categories(lambda kind: f"{GROUP}{kind}"))
    for split, in_split in splits.items():
        for series in names:
            if (rows := in_split & series.notna().to_numpy()).any():
                keys = target_rows.loc[rows, ["variable", "lead"]].assign(series=series[rows])
                grouped = keys.groupby(["series", "variable", "lead"], observed=True)
                keys = grouped.size().index.to_frame(index=False).astype({"series": str, "variable": str})
                yield keys.assign(split=split), rows, grouped.ngroup().to_numpy()
