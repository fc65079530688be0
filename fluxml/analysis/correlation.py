"""Correlation of drivers with a target."""

import numpy as np
import pandas as pd
from scipy import stats

METHODS = {"Pearson": stats.pearsonr, "Spearman": stats.spearmanr, "Kendall": stats.kendalltau}


def correlations(drivers: pd.DataFrame, target: np.ndarray) -> pd.DataFrame:
    """Three coefficients with their p-values for each driver, on the rows that have both values."""
    rows = []
    for name, column in drivers.items():
        both = column.notna().to_numpy() & np.isfinite(target)
        x, y = column.to_numpy()[both], target[both]
        row = {"driver": name, "n": len(x)}
        for method, function in METHODS.items():
            defined = len(x) > 2 and np.ptp(x) > 0 and np.ptp(y) > 0
            row[method], row[f"{method} p"] = function(x, y)[:2] if defined else (np.nan, np.nan)
        rows.append(row)
    return pd.DataFrame(rows)
