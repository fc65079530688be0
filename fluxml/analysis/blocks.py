"""Cutting a period into blocks, for statistics that must respect autocorrelation."""

import numpy as np
import pandas as pd
from scipy.signal import correlate


def time_blocks(time: np.ndarray | pd.Series, count: int) -> np.ndarray:
    """Number the rows by up to `count` consecutive blocks. Rows of one time share a block."""
    rank, distinct = pd.factorize(time, sort=True)
    return rank * min(count, len(distinct)) // len(distinct)


def memory(values: np.ndarray) -> float:
    """How many consecutive values count as one independent value: the integrated autocorrelation time.

    The autocorrelations are added up for as long as they are positive.
    """
    centred = values - values.mean()
    if not centred.any():
        return 1.0
    lagged = correlate(centred, centred)[len(values) :] / (centred @ centred)
    return float(1 + 2 * lagged[: np.argmax(np.append(lagged, 0) <= 0)].sum())
