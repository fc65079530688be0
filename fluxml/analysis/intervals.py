"""Split-conformal prediction intervals."""

from typing import Self

import numpy as np
import pandas as pd

from fluxml.settings import Settings

LEVEL = 0.9
MIN_STRATUM = 30  # smaller strata use the quantile of all rows


def conformal_quantile(sizes: np.ndarray, level: float = LEVEL) -> float:
    """The size that a new error stays within with probability `level`; the largest, if few are known."""
    rank = min(int(np.ceil((len(sizes) + 1) * level)), len(sizes))
    return float(np.partition(sizes, rank - 1)[rank - 1])


class Conformal(Settings):
    """Half-widths, in units of each row's own scale, for strata of rows.

    Strata are cut further by the predicted value at `edges`, as errors often grow with the signal.
    """

    edges: list[float]
    quantiles: dict[str, float]
    overall: float

    @classmethod
    def fit(
        cls, observed: np.ndarray, predicted: np.ndarray, stratum: np.ndarray, scale: np.ndarray, bins: int
    ) -> Self:
        bins = max(1, min(bins, len(observed) // 200))
        edges = np.quantile(predicted, np.arange(1, bins) / bins).tolist()
        sizes = np.abs(observed - predicted) / scale
        codes, keys = _keys(stratum, predicted, edges)
        quantiles = {
            keys[code]: conformal_quantile(group.to_numpy())
            for code, group in pd.Series(sizes).groupby(codes)
            if len(group) >= MIN_STRATUM
        }
        return cls(edges=edges, quantiles=quantiles, overall=conformal_quantile(sizes))

    def half_width(self, predicted: np.ndarray, stratum: np.ndarray, scale: np.ndarray) -> np.ndarray:
        codes, keys = _keys(stratum, predicted, self.edges)
        return np.array([self.quantiles.get(key, self.overall) for key in keys])[codes] * scale


def _keys(stratum: np.ndarray, predicted: np.ndarray, edges: list[float]) -> tuple[np.ndarray, list[str]]:
    codes, names = pd.factorize(stratum)
    bins = len(edges) + 1
    return codes * bins + np.digitize(predicted, edges), [
        f"{name}|{b}" for name in names for b in range(bins)
    ]
