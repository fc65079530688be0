"""Cutting a period into blocks, for statistics that must respect autocorrelation."""

import numpy as np
import pandas as pd


def time_blocks(time: np.ndarray | pd.Series, count: int) -> np.ndarray:
    """Number the rows by up to `count` consecutive blocks. Rows of one time share a block."""
    rank, distinct = pd.factorize(time, sort=True)
    return rank * min(count, len(distinct)) // len(distinct)
