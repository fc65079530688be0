"""Estimating targets at a time from other variables up to that time."""

from typing import Literal

import numpy as np
import pandas as pd

from fluxml.data.daylight import is_day
from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.data.windows import Windows
from fluxml.pipeline.task import COMPLETE, MISSING_INPUTS, SHORT_HISTORY, Samples, Task

DAY_SECONDS = 86400


class Estimate(Task):
    kind = "estimate"
    interval_bins = 6

    cycles: list[Literal["day", "year"]] = []  # those whose phase the models are told

    def samples(self, table: Table, site: Site) -> Samples:
        inputs = table.matrix(self.inputs)
        values = np.hstack([inputs, *(_waves(table.time, cycle) for cycle in self.cycles)], dtype=np.float32)
        x = Windows(values, tuple(self.inputs), table.position, np.arange(len(table)), self.history)
        absent = np.full(len(table), np.nan)
        y = np.column_stack([table.measured(t) if t in table.variables else absent for t in self.targets])

        flags = [COMPLETE, MISSING_INPUTS, SHORT_HISTORY]
        count = len(self.targets)
        flag = np.select([np.isnan(inputs).any(axis=1), table.position < self.history - 1], [1, 2]).repeat(
            count
        )
        variable = np.tile(np.arange(count), len(table))
        strata = [f"{target}|{name}" for target in self.targets for name in flags]
        part = (
            1 + is_day(table, site) if table.step_seconds < DAY_SECONDS else np.zeros(len(table), dtype=int)
        )
        unit = np.array([self.units[target] for target in self.targets])[variable]
        cells = {
            "time": table.time.repeat(count),
            "series": pd.Categorical(table.frame["series"], table.series).repeat(count),
            "variable": pd.Categorical.from_codes(variable, self.targets),
            "lead": 0,
            "observed": y.ravel(),
            "flag": pd.Categorical.from_codes(flag, flags),
            "stratum": pd.Categorical.from_codes(variable * len(flags) + flag, strata),
            "scale": unit,
            "unit": unit,
            "part": pd.Categorical.from_codes(part.repeat(count), ["", "night", "day"]),
        }
        return Samples(x, y, pd.DataFrame(cells))

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        return np.flatnonzero(table.rows >= 0)


def _waves(time: pd.DatetimeIndex, cycle: str) -> np.ndarray:
    phase = time.day_of_year / 365.25 if cycle == "year" else (time.hour + time.minute / 60) / 24
    return np.column_stack([np.sin(2 * np.pi * phase), np.cos(2 * np.pi * phase)])
