"""What the lags between the gauges of a river settle: their order, the horizon and the history."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from fluxml.analysis.lags import arrival_times
from fluxml.data.table import DAY, Table

USUAL_HISTORY = 12
LAG_CAP_SECONDS = 5 * DAY
LAG_CAP_STEPS = (6, 120)


def lag_cap(table: Table, steps: int) -> int:
    """The longest lag that is looked for between two stations."""
    return max(1, min(int(np.clip(LAG_CAP_SECONDS // table.step_seconds, *LAG_CAP_STEPS)), steps // 4))


def arrivals_of(table: Table, levels: pd.DataFrame, layout: dict[str, str] | None) -> pd.DataFrame:
    """For each gauge, earliest first: the `steps` after which a wave arrives, and the gauge that it flows `into`."""
    steps = arrival_times(levels, lag_cap(table, len(levels)))
    flows_into = dict(pairwise(steps.index)) if layout is None else layout
    return steps.to_frame("steps").assign(into=steps.index.map(flows_into.get))


def suggested(travel_steps: float, steps: int) -> tuple[int, int]:
    """The horizon is the travel time through the network, and the history twice that."""
    travel = max(1, math.ceil(travel_steps - 0.25))
    return min(travel, max(1, steps // 10)), min(max(2 * travel, USUAL_HISTORY), max(2, steps // 4))
