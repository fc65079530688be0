"""Scores of predictions against observations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

LABELS = {
    "n": "n",
    "r2": "R²",
    "nse": "NSE",
    "pearson_r": "r",
    "pearson_r2": "r²",
    "kge": "KGE",
    "rmse": "RMSE",
    "mae": "MAE",
    "bias": "bias",
    "mape": "MAPE %",
    "mre": "MRE %",
    "sd_observed": "SD observed",
    "sd_predicted": "SD predicted",
    "max_error": "largest error",
    "min_error": "smallest error",
    "error_at_max": "error at maximum",
    "error_at_min": "error at minimum",
    "coverage": "coverage",
    "width": "width",
    "crps": "CRPS",
    "pit": "mean PIT",
    "skill": "skill",
}
# These set the errors against the spread of the observations, which pooling unlike series would inflate.
RELATIVE = ["r2", "nse", "pearson_r", "pearson_r2", "kge"]


def losses(
    observed: np.ndarray, predicted: np.ndarray, score: str, unit: np.ndarray | float = 1
) -> np.ndarray:
    """Each value's term in the MAE, the MAPE or the square of the RMSE. It is NaN where the score has none."""
    size = np.abs(predicted - observed)
    if score == "mape":
        return 100 * size / np.where(observed != 0, np.abs(observed), np.nan)
    return (size / unit) ** (2 if score == "rmse" else 1)


def grouped_scores(
    group: np.ndarray,
    observed: np.ndarray,
    predicted: np.ndarray,
    means: Mapping[str, np.ndarray] | None = None,
) -> pd.DataFrame:
    """One row of scores for each group number 0, 1, ...; `means` are further columns to average.

    R² is the coefficient of determination, which hydrologists call NSE; r² is the squared Pearson
    correlation. MAPE, also called MRE, leaves out observations of exactly zero.
    """
    n = np.bincount(group)
    error = predicted - observed
    size, square, percentage = (losses(observed, predicted, score) for score in ("mae", "rmse", "mape"))

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values) / n

    def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return top / np.where(bottom != 0, bottom, np.nan)

    mean_o = mean(observed)
    mean_p = mean(predicted)
    centred_o = observed - mean_o[group]
    centred_p = predicted - mean_p[group]
    by_observed = pd.Series(observed).groupby(group)
    by_size = pd.Series(size).groupby(group)
    sd_o = np.where(by_observed.max() > by_observed.min(), np.sqrt(mean(centred_o**2)), 0)
    sd_p = np.sqrt(mean(centred_p**2))
    r = ratio(mean(centred_o * centred_p), sd_o * sd_p)
    r2 = 1 - ratio(mean(square), sd_o**2)
    mape = ratio(mean(np.nan_to_num(percentage)), mean(np.isfinite(percentage)))
    scores = {
        "n": n,
        "r2": r2,
        "rmse": np.sqrt(mean(square)),
        "mae": mean(size),
        "bias": mean(error),
        "mape": mape,
        "nse": r2,
        "mre": mape,
        "pearson_r": r,
        "pearson_r2": r**2,
        "kge": 1 - np.sqrt((r - 1) ** 2 + (ratio(sd_p, sd_o) - 1) ** 2 + (ratio(mean_p, mean_o) - 1) ** 2),
        "sd_observed": sd_o,
        "sd_predicted": sd_p,
        "max_error": by_size.max().to_numpy(),
        "min_error": by_size.min().to_numpy(),
        "error_at_max": size[by_observed.idxmax()],
        "error_at_min": size[by_observed.idxmin()],
    }
    return pd.DataFrame(scores | {name: mean(values) for name, values in (means or {}).items()})


def scores(observed: np.ndarray, predicted: np.ndarray, series: ArrayLike | None = None) -> dict[str, float]:
    """The scores of the pairs in which both values are present. `RELATIVE` ones are medians over `series`."""
    both = np.isfinite(observed) & np.isfinite(predicted)
    found = grouped_scores(np.zeros(both.sum(), dtype=int), observed[both], predicted[both]).iloc[0]
    if series is not None:
        each = grouped_scores(pd.factorize(np.asarray(series)[both])[0], observed[both], predicted[both])
        found = found.drop(RELATIVE).combine_first(each[RELATIVE].median())
    return {name: float(value) for name, value in found.items()}
