"""Posing a study's task on its table: the inputs, the history and the scales, from training rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fluxml.data.table import DAY, Table
from fluxml.pipeline.task import Cycle, Task


@dataclass(frozen=True)
class Framing:
    """`findings` holds what was computed on the way and is worth reporting, by name."""

    task: Task
    input_sets: dict[str, list[str]]
    notes: list[str]
    findings: dict[str, pd.DataFrame] = field(default_factory=dict)


def seen_cycles(table: Table, train: np.ndarray) -> list[Cycle]:
    """A cycle that training has not seen whole could only be extrapolated, so it is left out."""
    times = table.time[train]
    cycles: list[Cycle] = []
    if table.step_seconds < DAY and np.ptp(times) >= pd.Timedelta(days=1):
        cycles.append("day")
    if times.month.nunique() == 12:
        cycles.append("year")
    return cycles
