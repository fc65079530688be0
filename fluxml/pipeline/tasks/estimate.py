"""Estimating targets at a time from other variables up to that time."""

import numpy as np
import pandas as pd

from fluxml.data.dates import DAY
from fluxml.data.daylight import is_day
from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.data.windows import Windows
from fluxml.pipeline.task import FLAGS, Samples, Task, calendar_waves


class Estimate(Task):
    kind = "estimate"
    interval_bins = 6

    units: dict[str, float]

    def samples(self, table: Table, site: Site) -> Samples:
        inputs = table.matrix(self.inputs)
        values = np.hstack([inputs, calendar_waves(table.time, self.cycles)], dtype=np.float32)
        x = Windows(values, tuple(self.inputs), table.position, np.arange(len(table)), self.history)
        absent = np.full(len(table), np.nan)
        y = np.column_stack([table.measured(t) if t in table.variables else absent for t in self.targets])

        count = len(self.targets)
        flag = np.select([np.isnan(inputs).any(axis=1), table.position < self.history - 1], [1, 2]).repeat(
            count
        )
        variable = np.tile(np.arange(count), len(table))
        strata = [f"{target}|{name}" for target in self.targets for name in FLAGS]
        part = 1 + is_day(table, site) if table.step_seconds < DAY else np.zeros(len(table), dtype=int)
        unit = np.array([self.units[target] for target in self.targets])[variable]
        cells = {
            "time": table.time.repeat(count),
            "series": pd.Categorical(table.frame["series"], table.series).repeat(count),
            "variable": pd.Categorical.from_codes(variable, self.targets),
            "lead": 0,
            "observed": y.ravel(),
            "flag": pd.Categorical.from_codes(flag, FLAGS),
            "stratum": pd.Categorical.from_codes(variable * len(FLAGS) + flag, strata),
            "scale": 1.0,
            "floor": -np.inf,
            "group": pd.Categorical.from_codes(np.full(y.size, -1), []),
            "unit": unit,
            "part": pd.Categorical.from_codes(part.repeat(count), ["", "night", "day"]),
        }
        return Samples(x, y, pd.DataFrame(cells))

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        given = np.flatnonzero(table.rows >= 0)
        return given[np.argsort(table.rows[given], kind="stable")]
