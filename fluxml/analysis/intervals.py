"""Split-conformal predictive distributions and intervals."""

from typing import Any, Self

import numpy as np
import pandas as pd

from fluxml.settings import Settings

LEVEL = 0.9
LEVELS = np.arange(1, 100, 2) / 100  # the middles of 50 equally likely classes
BOUNDS = [2, 47]  # where 5 % and 95 % are among them
MIN_STRATUM = 30  # smaller strata use the errors of all rows
MIN_SKEWED = 200  # fewer errors cannot show two different tails


def conformal_quantile(sizes: np.ndarray, level: float = LEVEL) -> float:
    """The size that a new error stays within with probability `level`; the largest, if few are known."""
    rank = min(int(np.ceil((len(sizes) + 1) * level)), len(sizes))
    return float(np.partition(sizes, rank - 1)[rank - 1])


def _error_quantiles(errors: np.ndarray, skewed: bool) -> list[float]:
    outer = LEVELS[LEVELS > 0.5]
    if skewed and len(errors) >= MIN_SKEWED:
        above, below = ([conformal_quantile(side, level) for level in outer] for side in (errors, -errors))
    else:
        above = below = [conformal_quantile(np.abs(errors), round(2 * level - 1, 2)) for level in outer]
    return [-size for size in reversed(below)] + above


class Conformal(Settings):
    """Quantiles of the error at `LEVELS`, in units of each row's own scale, for strata of rows.

    Strata are cut further by the predicted value at `edges`, as errors often grow with the signal.
    """

    edges: list[float]
    strata: dict[str, list[float]]
    overall: list[float]
    widening: dict[str, float] = {}  # a further factor for the rows with a flag

    @classmethod
    def fit(
        cls,
        observed: np.ndarray,
        predicted: np.ndarray,
        stratum: Any,
        scale: np.ndarray,
        bins: int,
        skewed: bool,
    ) -> Self:
        bins = max(1, min(bins, len(observed) // 200))
        edges = np.quantile(predicted, np.arange(1, bins) / bins).tolist()
        errors = (observed - predicted) / scale
        codes, keys = _keys(stratum, predicted, edges)
        strata = {
            keys[code]: _error_quantiles(group.to_numpy(), skewed)
            for code, group in pd.Series(errors).groupby(codes)
            if len(group) >= MIN_STRATUM
        }
        return cls(edges=edges, strata=strata, overall=_error_quantiles(errors, skewed=False))

    def quantiles(self, predicted: np.ndarray, stratum: Any, scale: np.ndarray) -> np.ndarray:
        """Rows × `LEVELS`. The 90 % interval is always widened to hold the prediction itself."""
        codes, keys = _keys(stratum, predicted, self.edges)
        table = np.array([self.strata.get(key, self.overall) for key in keys])
        table[:, : BOUNDS[0] + 1] = table[:, : BOUNDS[0] + 1].clip(max=0)
        table[:, BOUNDS[1] :] = table[:, BOUNDS[1] :].clip(min=0)
        return predicted[:, None] + table[codes] * scale[:, None]


def _keys(stratum: Any, predicted: np.ndarray, edges: list[float]) -> tuple[np.ndarray, list[str]]:
    codes, names = pd.factorize(stratum)
    bins = len(edges) + 1
    return codes * bins + np.digitize(predicted, edges), [
        f"{name}|{b}" for name in names.tolist() for b in range(bins)
    ]


def crps(draws: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """E|X − y| − ½E|X − X′| for each row of sorted, equally likely draws."""
    count = draws.shape[1]
    return (
        np.abs(draws - observed[:, None]).mean(axis=1) - draws @ (2 * np.arange(count) + 1 - count) / count**2
    )


def pit(draws: np.ndarray, observed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each observation's probability level: at random between those of the draws on either side of it."""
    below = (draws < observed[:, None]).sum(axis=1)
    tied = (draws == observed[:, None]).sum(axis=1)
    low, high = (below - 0.5).clip(0), (below + tied + 0.5).clip(max=draws.shape[1])
    return rng.uniform(low, high) / draws.shape[1]
