"""Accumulated local effects: how a prediction follows one input while the others stay as they were measured.

The libraries for these move cells of a table. Here a model also reads each input's past, so the slopes come from the caller.
"""

import numpy as np
import pandas as pd

CLASSES = 16
ROWS_A_CLASS = 25
TRIM = 0.01  # of the values at each end, where a curve would rest on a few rows


def accumulated_effect(x: np.ndarray, slope: np.ndarray) -> pd.Series:
    """The effect by the input's value, with a mean of zero over the rows. `slope` is the prediction's at each row."""
    known = np.isfinite(x + slope)
    x = x[known]
    slope = slope[known]
    if not len(x):
        return pd.Series([0.0], [0.0])
    classes = int(np.clip(len(x) // ROWS_A_CLASS, 1, CLASSES))
    edges = np.unique(np.quantile(x, np.linspace(TRIM, 1 - TRIM, classes + 1), method="nearest"))
    within = pd.Series(slope).groupby(np.searchsorted(edges, x) - 1).mean().reindex(range(len(edges) - 1))
    effect = np.append(0, np.cumsum(within.to_numpy() * np.diff(edges)))
    return pd.Series(effect - np.interp(x, edges, effect).mean(), edges)


def effect_shares(x: pd.DataFrame, slopes: pd.DataFrame) -> pd.Series:
    """Each input's share of the summed variances of the effects, among these rows."""
    variances = {}
    for name, values in x.items():
        curve = accumulated_effect(values.to_numpy(), slopes[name].to_numpy())
        variances[name] = pd.Series(np.interp(values, curve.index, curve)).var()
    return pd.Series(variances) / (np.nansum(list(variances.values())) or 1)
