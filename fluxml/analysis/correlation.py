"""Correlation of drivers with a target."""

import numpy as np
import pandas as pd
from scipy import stats

from fluxml.analysis.blocks import memory

METHODS = {"Pearson": stats.pearsonr, "Spearman": stats.spearmanr, "Kendall": stats.kendalltau}


def correlations(drivers: pd.DataFrame, target: np.ndarray) -> pd.DataFrame:
    """Three coefficients for each driver, on the rows that have both values. The rows are in order of time.

    Neighbouring rows are not independent, so a p-value is that of rows one memory apart.
    """
    rows = []
    for name, column in drivers.items():
        both = column.notna().to_numpy() & np.isfinite(target)
        x, y = column.to_numpy()[both], target[both]
        apart = round(min(memory(x), memory(y))) if len(x) else 1
        row = {"driver": name, "n": len(x)}
        for method, function in METHODS.items():
            row[method] = function(x, y)[0] if _vary(x, y) else np.nan
            row[f"{method} p"] = (
                function(x[::apart], y[::apart])[1] if _vary(x[::apart], y[::apart]) else np.nan
            )
        rows.append(row)
    return pd.DataFrame(rows)


def _vary(x: np.ndarray, y: np.ndarray) -> bool:
    return len(x) > 2 and np.ptp(x) > 0 and np.ptp(y) > 0
