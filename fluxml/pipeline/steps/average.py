"""Averaging a record to a longer time step."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from fluxml.data.averaging import combined
from fluxml.data.options import Site, part_of_a_day, seconds_in
from fluxml.data.table import Table
from fluxml.pipeline.step import Step


class Average(Step):
    """Rain and sunshine are added up, and wind direction is averaged as a vector."""

    step: Annotated[str, AfterValidator(part_of_a_day)] = "5min"
    coverage: float = Field(0.5, gt=0, le=1)  # the share of an interval's values that must be there

    def apply(self, table: Table, site: Site) -> Table:
        seconds = seconds_in(self.step)
        if table.step_seconds > seconds:
            return table.with_note(f"The record's step is longer than {self.step}, so it was not averaged.")
        if table.step_seconds == seconds:
            return table
        step = f"{seconds}s"
        expected = seconds / table.step_seconds
        keys = pd.DataFrame({"series": table.frame["series"].array, "time": table.time.floor(step)})
        interval = (~keys.duplicated()).cumsum().to_numpy() - 1

        def over_intervals(name: str, values: np.ndarray) -> np.ndarray:
            share = np.full(len(values), 1 / expected)
            least = self.coverage * int(expected) / expected
            return combined(name, values, interval, interval[-1] + 1, share, least)

        columns = {}
        filled = {}
        for name in table.variables:
            measured = over_intervals(name, table.measured(name))
            columns[name] = measured
            if name in table.filled:
                columns[name] = np.where(
                    np.isnan(measured), over_intervals(name, table.values(name)), measured
                )
                filled[name] = np.isnan(measured) & np.isfinite(columns[name])
        frame = pd.concat(
            [keys.drop_duplicates(ignore_index=True)[["time", "series"]], pd.DataFrame(columns)], axis=1
        )
        rows = pd.Series(table.rows).groupby(interval).max().to_numpy()
        note = f"Values are means over {self.step}, where at least {self.coverage:.0%} of an interval is present."
        return replace(table, frame=frame, step=step, rows=rows, filled=filled).with_note(note)
