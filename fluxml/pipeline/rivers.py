"""What the lags between the gauges of a river settle: their layout, the horizon and the history."""

import math

import numpy as np
import pandas as pd

from fluxml.analysis.lags import arrival_times, outlets
from fluxml.data.network import rivers_of
from fluxml.data.table import DAY, Table
from fluxml.pipeline.options import TaskOptions

FLOWS = ("flow", "discharge", "q")
HOUR = 3600
USUAL_HISTORY = 12
LAG_CAP_SECONDS = 5 * DAY
LAG_CAP_STEPS = (6, 120)


def lag_cap(table: Table, steps: int) -> int:
    """The longest lag that is looked for between two stations."""
    return max(1, min(int(np.clip(LAG_CAP_SECONDS // table.step_seconds, *LAG_CAP_STEPS)), steps // 4))


def is_too_fine(options: TaskOptions, table: Table) -> bool:
    """Whether a river's record, if the study leaves its horizon open, is better forecast in hourly means."""
    left_open = options.is_network and not (options.horizon or options.history)
    return left_open and table.step_seconds < HOUR


def arrivals_of(table: Table, name: str, levels: pd.DataFrame, layout: dict[str, str] | None) -> pd.DataFrame:
    """For each gauge, the `steps` after which a wave of its own river arrives, and the gauge that it flows `into`.

    The rivers follow each other, each with its earliest gauge first.
    """
    cap = lag_cap(table, len(levels))
    flows_into = outlets(levels, cap, name.casefold() in FLOWS) if layout is None else layout
    steps = pd.concat([arrival_times(levels[river], cap) for river in rivers_of(list(levels), flows_into)])
    return steps.to_frame("steps").assign(into=steps.index.map(flows_into.get))


def described(flows_into: dict[str, str]) -> str:
    return (
        ", ".join(f"{source} → {mouth}" for source, mouth in flows_into.items())
        or "no gauge flows into another"
    )


def suggested(travel_steps: float | None, steps: int, step_seconds: float) -> tuple[int, int]:
    """The horizon is the travel time through the longest river and at least a day; the history is twice that.

    Series that are no network have no travel time, and are forecast one step ahead.
    """
    travel = 1
    if travel_steps is not None:
        steps_a_day = int(DAY // max(step_seconds, HOUR))
        travel = max(1, math.ceil(travel_steps - 0.25), steps_a_day)
    horizon = min(travel, max(1, steps // 10))
    history = min(max(2 * travel, USUAL_HISTORY), max(2, steps // 4))
    return horizon, history
