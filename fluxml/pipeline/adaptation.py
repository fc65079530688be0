"""Intervals that follow the errors which a forecast model has made since it was trained."""

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import LEVEL, Conformal
from fluxml.pipeline.uncertainty import needed_factors

REMEMBERED_STEPS = 200
PRIOR_STEPS = 10  # the calibration in training counts as this many steps
LIMITS = (0.5, 5)


def adapted(rows: pd.DataFrame, earlier: pd.DataFrame, intervals: Conformal, step: float) -> pd.DataFrame:
    """`rows`, scaled by the factor that would have made the latest `earlier` forecasts cover as they should.

    Each variable and lead has its own factor, from the values measured up to the row's origin.
    `step` is in seconds.
    """
    earlier = earlier.dropna(subset="observed").sort_values("time", kind="stable")
    factors = np.ones(len(rows))
    for stratum, own in earlier.groupby("stratum", observed=True):
        # pandas' windows are lengths of time, so a second stands for a step.
        steps = pd.to_timedelta((own["time"] - own["time"].iloc[0]).dt.total_seconds() / step, "s")
        window = f"{REMEMBERED_STEPS}s"
        last = ~own["time"].duplicated(keep="last").to_numpy()
        needed = pd.Series(needed_factors(intervals, own), steps).rolling(window).quantile(LEVEL)[last]
        count = needed.rolling(window).count()
        known = np.append(1, needed.clip(*LIMITS) ** (count / (count + PRIOR_STEPS)))
        asked = (rows["stratum"] == stratum).to_numpy()
        factors[asked] = known[own["time"][last].searchsorted(rows["origin"][asked], side="right")]
    return rows.assign(scale=rows["scale"] * factors)
