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
SHRINKAGE = 0.3  # long gaps are few, so their weights stay near equal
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
        season=season.fillna(season.mean()),
        discord=result.values.std(axis=1).fillna(0).rolling(steps_a_day // 8, 1, center=True).mean(),
    )
    return rows[np.isnan(flux) & rows["kind"].lt(len(KINDS)) & rows[MDS].notna()]


def blended(trials: pd.DataFrame, rows: pd.DataFrame, learners: list[str]) -> np.ndarray:
    """The learners' mean at `rows`, with the weights that did best on `trials` of the same kind."""
    values = rows[learners].mean(axis=1).to_numpy(copy=True)
    for kind, own in trials[~trials["blind"]].groupby("kind"):
        wanted = (rows["kind"] == kind).to_numpy()
        if len(own) >= MIN_STRATUM and wanted.any():
            blend = Blend(shrinkage=SHRINKAGE).fit(own[learners].to_numpy(), own["observed"].to_numpy())
            values[wanted] = blend.predict(rows[learners].to_numpy()[wanted])
    return values


@dataclass(frozen=True)
class Calibration:
    """Errors grow with the flux, the season and the discord among the methods. What is left is
    calibrated for each kind of gap, by day and by night, with and without weather."""

    method: str
    growth: dict[bool, np.ndarray]
    quantiles: np.ndarray  # by the STRATA

    @classmethod
    def fit(cls, trials: pd.DataFrame, method: str) -> Self:
        trials = trials[~trials["blind"] | trials["guessed"]]
        growth = {}
        for day in (False, True):
            own = trials[trials["day"] == day]
            own = own if len(own) >= MIN_STRATUM else trials
            sizes = (own[method] - own["observed"]).abs()
            growth[day] = nnls(_predictors(own, method), sizes)[0] + [0.1 * sizes.mean() + 1e-9, 0, 0, 0]
        sizes = (trials[method] - trials["observed"]).abs() / _scale(trials, method, growth)
        quantiles = np.full((len(KINDS), 2, 2), np.nan)
        for stratum, own in sizes.groupby([trials[name].astype(int) for name in STRATA]):
            if len(own) >= MIN_STRATUM:
                quantiles[stratum] = conformal_quantile(own.to_numpy())
        # A stratum too small to calibrate takes the widest of its peers.
        for peers in (0, (0, 1, 2)):
            quantiles = np.where(
                np.isnan(quantiles), np.fmax.reduce(quantiles, peers, keepdims=True), quantiles
            )
        return cls(method, growth, np.nan_to_num(quantiles, nan=conformal_quantile(sizes.to_numpy())))

    def half_width(self, rows: pd.DataFrame) -> np.ndarray:
        return self.quantiles[tuple(rows[STRATA].to_numpy(int).T)] * _scale(rows, self.method, self.growth)


def _predictors(rows: pd.DataFrame, method: str) -> np.ndarray:
    return np.column_stack([np.ones(len(rows)), rows[method].abs(), rows["season"], rows["discord"]])


def _scale(rows: pd.DataFrame, method: str, growth: dict[bool, np.ndarray]) -> np.ndarray:
    x = _predictors(rows, method)
    return np.where(rows["day"], x @ growth[True], x @ growth[False])


def with_blend(trials: pd.DataFrame, learners: list[str]) -> pd.DataFrame:
    """Each fold is blended with weights from the other folds."""
    values = np.empty(len(trials))
    for fold in trials["fold"].unique():
        own = (trials["fold"] == fold).to_numpy()
        values[own] = blended(trials[~own], trials[own], learners)
    return trials.assign(**{BLEND: values})


def score_methods(trials: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """A row for each method and kind of gap. Each fold's intervals are calibrated on the other folds."""
    seen, parts = trials[~trials["blind"]], []
    for method in methods:
        error, half = seen[method] - seen["observed"], pd.Series(np.nan, seen.index)
        for fold, own in seen.groupby("fold"):
            half[own.index] = Calibration.fit(trials[trials["fold"] != fold], method).half_width(own)
        each = {
            "rmse": error**2,
            "mae": error.abs(),
            "bias": error,
            "coverage": error.abs() <= half,
            "width": 2 * half,
        }
        means = pd.DataFrame(each).groupby(seen["kind"]).mean()
        parts.append(
            means.assign(rmse=means["rmse"] ** 0.5, method=method, values=seen.groupby("kind").size())
        )
    scores = pd.concat(parts).reset_index()
    scores["gap"] = [KINDS[kind].name for kind in scores["kind"]]
    return scores[["method", "gap", "values", "rmse", "mae", "bias", "coverage", "width"]]


def expected_errors(scores: pd.DataFrame, kinds: pd.Series) -> pd.Series:
    """Each method's RMSE over gaps of the `kinds` that are to be filled."""
    counts = kinds.map(lambda kind: KINDS[kind].name).value_counts()
    weights = scores["gap"].map(counts).fillna(0) + 1
    totals = pd.DataFrame({"squares": weights * scores["rmse"] ** 2, "weights": weights})
    totals = totals.groupby(scores["method"], sort=False).sum()
    return (totals["squares"] / totals["weights"]) ** 0.5
