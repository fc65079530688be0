"""Estimating targets at a time from other variables up to that time."""

import numpy as np
import pandas as pd

from fluxml.data.daylight import is_day
from fluxml.data.options import Site
from fluxml.data.table import DAY, Table
from fluxml.data.windows import Windows
from fluxml.pipeline.ranges import FAR, UNBOUNDED, Range, doubt_of, excess, within_reach
from fluxml.pipeline.task import (
    COMPLETE,
    FLAGS,
    MISSING_INPUTS,
    SHORT_HISTORY,
    Samples,
    Task,
    calendar_waves,
    flag_codes,
)


class Estimate(Task):
    kind = "estimate"
    interval_bins = 6

    units: dict[str, float]
    ranges: dict[str, Range] = {}

    def samples(self, table: Table, site: Site) -> Samples:
        inputs, suspect, beyond = self._screened(table.matrix(self.inputs))
        values = np.hstack([inputs, calendar_waves(table.time, self.cycles)], dtype=np.float32)
        x = Windows(values, tuple(self.inputs), table.position, np.arange(len(table)), self.history)
        absent = np.full(len(table), np.nan)
        y = np.column_stack([table.measured(t) if t in table.variables else absent for t in self.targets])

        count = len(self.targets)
        missing, short = np.isnan(inputs).any(axis=1), table.position < self.history - 1
        flag = flag_codes(suspect, missing, beyond > FAR, short)
        variable = np.tile(np.arange(count), len(table))
        states = [COMPLETE, MISSING_INPUTS, SHORT_HISTORY]
        stratum = variable * len(states) + np.select([missing, short], [1, 2]).repeat(count)
        part = 1 + is_day(table, site) if table.step_seconds < DAY else np.zeros(len(table), dtype=int)
        target_rows = {
            "time": table.time.repeat(count),
            "series": pd.Categorical(table.frame["series"], table.series).repeat(count),
            "variable": pd.Categorical.from_codes(variable, self.targets),
            "lead": 0,
            "observed": y.ravel(),
            "flag": pd.Categorical.from_codes(flag.repeat(count), FLAGS),
            "whole": ~(missing | short).repeat(count),
            "stratum": pd.Categorical.from_codes(stratum, [f"{t}|{s}" for t in self.targets for s in states]),
            "scale": 1.0,
            "doubt": doubt_of(beyond).repeat(count),
            **self._limits(beyond),
            "group": pd.Categorical.from_codes(np.full(y.size, -1), []),
            "unit": np.array([self.units[target] for target in self.targets])[variable],
            "part": pd.Categorical.from_codes(part.repeat(count), ["", "night", "day"]),
        }
        return Samples(x, y, pd.DataFrame(target_rows))

    def _screened(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs as the models get them; the rows with one set aside; how far out each row lies."""
        suspect, beyond = np.zeros(len(inputs), dtype=bool), np.zeros(len(inputs))
        for name, column in zip(self.inputs, inputs.T, strict=True):
            if seen := self.ranges.get(name):
                suspect |= (impossible := seen.impossible(column))
                column[impossible] = np.nan
                beyond = np.maximum(beyond, excess(column, seen.low, seen.high))
                column[:] = within_reach(column, seen.low, seen.high)
        return inputs, suspect, beyond

    def _limits(self, beyond: np.ndarray) -> dict[str, np.ndarray]:
        each = [self.ranges.get(name, UNBOUNDED).limits(beyond) for name in self.targets]
        return {name: np.column_stack([limits[name] for limits in each]).ravel() for name in each[0]}

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        given = np.flatnonzero(table.rows >= 0)
        return given[np.argsort(table.rows[given], kind="stable")]
