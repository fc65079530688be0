"""Judging the methods on artificial gaps: blending, intervals, scores and the choice."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from fluxml.analysis.intervals import MIN_STRATUM, conformal_quantile
from fluxml.models.common.blend import Blend
from fluxml.tower.gaps import KINDS, gap_kinds
from fluxml.tower.methods import MDS, FillResult

BLEND = "blend"
SHRINKAGE = 0.1  # long gaps are few, so their weights stay near equal
SEASON_DAYS = 10
STRATA = ["kind", "day", "guessed"]


def describe_gaps(result: FillResult, flux: np.ndarray, steps_a_day: int) -> pd.DataFrame:
    """The rows of the gaps in `flux`: each method's value, and what the size of its error depends on."""
    season = result.values[MDS].abs().rolling(SEASON_DAYS * steps_a_day, 1, center=True).mean()
    rows = result.values.assign(
        row=np.arange(len(flux)),
        kind=gap_kinds(flux, steps_a_day),
        day=result.day,
        guessed=result.guessed,
        doubt=result.doubt,
        season=season.fillna(season.mean()),
        discord=result.values.std(axis=1).fillna(0).rolling(steps_a_day // 8, 1, center=True).mean(),
    )
    return rows[np.isnan(flux) & rows["kind"].lt(len(KINDS)) & rows[MDS].notna()]


def blend_weights(trials: pd.DataFrame, learners: list[str]) -> np.ndarray:
    """Kinds of gap × learners: the weights that did best on `trials` of each kind."""
    weights = np.full((len(KINDS), len(learners)), 1 / max(1, len(learners)))
    if len(learners) < 2:
        return weights
    for kind in range(len(KINDS)):
        own = trials[~trials["blind"] & (trials["kind"] == kind)]
        if len(own) >= MIN_STRATUM:
            blend = Blend(shrinkage=SHRINKAGE).fit(own[learners].to_numpy(), own["observed"].to_numpy())
            weights[kind] = blend.weights_
    return weights


def blended(rows: pd.DataFrame, learners: list[str], weights: np.ndarray) -> np.ndarray:
    return (rows[learners].to_numpy() * weights[rows["kind"]]).sum(axis=1)


@dataclass(frozen=True)
class Calibration:
    """Errors grow with the flux, the season, the discord among the methods and the network's doubt. What
    is left is calibrated for each kind of gap, by day and by night, with and without weather."""

    method: str
    growth: np.ndarray  # by night and by day
    quantiles: np.ndarray  # by the STRATA

    @classmethod
    def fit(cls, trials: pd.DataFrame, method: str) -> Self:
        trials = trials[~trials["blind"] | trials["guessed"]]
        growth = np.zeros((2, 5))
        for day in (0, 1):
            own = trials[trials["day"] == day]
            own = own if len(own) >= MIN_STRATUM else trials
            sizes = (own[method] - own["observed"]).abs()
            growth[day] = nnls(_predictors(own, method), sizes)[0]
            growth[day, 0] += 0.1 * sizes.mean() + 1e-9
        sizes = (trials[method] - trials["observed"]).abs() / _scale(trials, method, growth)
        quantiles = np.full((len(KINDS), 2, 2), np.nan)
        for stratum, own in sizes.groupby([trials[name].astype(int) for name in STRATA]):
            if len(own) >= MIN_STRATUM:
                quantiles[stratum] = conformal_quantile(own.to_numpy())
        # A stratum too small to calibrate takes the widest of the other kinds of gap, or else of all strata.
        for axes in (0, (0, 1, 2)):
            widest = np.fmax.reduce(quantiles, axes, keepdims=True)
            quantiles = np.where(np.isnan(quantiles), widest, quantiles)
        return cls(method, growth, np.nan_to_num(quantiles, nan=conformal_quantile(sizes.to_numpy())))

    def half_width(self, rows: pd.DataFrame) -> np.ndarray:
        return self.quantiles[tuple(rows[STRATA].to_numpy(int).T)] * _scale(rows, self.method, self.growth)


def _predictors(rows: pd.DataFrame, method: str) -> np.ndarray:
    return np.column_stack(
        [np.ones(len(rows)), rows[method].abs(), rows["season"], rows["discord"], rows["doubt"]]
    )


def _scale(rows: pd.DataFrame, method: str, growth: np.ndarray) -> np.ndarray:
    x = _predictors(rows, method)
    return np.where(rows["day"], x @ growth[1], x @ growth[0])


def with_blend(trials: pd.DataFrame, learners: list[str]) -> pd.DataFrame:
    """Each fold is blended with weights from the other folds."""
    values = np.empty(len(trials))
    for fold in trials["fold"].unique():
        own = (trials["fold"] == fold).to_numpy()
        values[own] = blended(trials[own], learners, blend_weights(trials[~own], learners))
    return trials.assign(**{BLEND: values})


def score_methods(trials: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """A row for each method and kind of gap. Each fold's intervals are calibrated on the other folds."""
    seen = trials[~trials["blind"]]
    parts = []
    rounds = [(own, trials[trials["fold"] != fold]) for fold, own in seen.groupby("fold")]
    for method in methods:
        half = pd.Series(np.nan, seen.index)
        for own, others in rounds:
            half[own.index] = Calibration.fit(others, method).half_width(own)
        parts.append(_scores(seen, method, half, seen["kind"]))
    scores = pd.concat(parts, ignore_index=True)
    return scores.assign(gap=[KINDS[kind].name for kind in scores["gap"]])


def score_apart(trials: pd.DataFrame, rows: pd.DataFrame, methods: list[str], name: str) -> pd.DataFrame:
    """The scores of the `rows` of one further test, with the intervals that `trials` give."""
    return pd.concat(
        _scores(rows, method, Calibration.fit(trials, method).half_width(rows), pd.Series(name, rows.index))
        for method in methods
    )


def _scores(rows: pd.DataFrame, method: str, half: np.ndarray | pd.Series, gap: pd.Series) -> pd.DataFrame:
    error = rows[method] - rows["observed"]
    by_row = {
        "rmse": error**2,
        "mae": error.abs(),
        "bias": error,
        "coverage": error.abs() <= half,
        "width": 2 * half,
    }
    groups = pd.DataFrame(by_row).groupby(gap.rename("gap"))
    means = groups.mean().assign(rmse=lambda own: own["rmse"] ** 0.5, method=method, values=groups.size())
    return means.reset_index()[["method", "gap", "values", *by_row]]


def expected_errors(scores: pd.DataFrame, kinds: pd.Series) -> pd.Series:
    """Each method's RMSE over gaps of the `kinds` that are to be filled."""
    counts = kinds.map(lambda kind: KINDS[kind].name).value_counts()
    weights = scores["gap"].map(counts).fillna(0) + 1
    totals = pd.DataFrame({"squares": weights * scores["rmse"] ** 2, "weights": weights})
    totals = totals.groupby(scores["method"], sort=False).sum()
    return (totals["squares"] / totals["weights"]) ** 0.5
