"""Averaging a record to a longer time step."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.io.vocabulary import TOTALS
from fluxml.pipeline.step import Step

DAY = pd.Timedelta(days=1)


def _part_of_a_day(text: str) -> str:
    """Intervals then never straddle midnight, where the periods of a split begin."""
    try:
        length = pd.Timedelta(text)
    except ValueError:
        length = pd.Timedelta(0)
    if not length >= pd.Timedelta(seconds=1) or DAY % length or length % pd.Timedelta(seconds=1):
        raise ValueError("write a step that divides a day, such as 30s, 5min or 1h")
    return text


class Average(Step):
    """Rain and sunshine are added up, and wind direction is averaged as a vector."""

    step: Annotated[str, AfterValidator(_part_of_a_day)] = "5min"
    coverage: float = Field(0.5, gt=0, le=1)  # the share of an interval's values that must be there

    def apply(self, table: Table, site: Site) -> Table:
        seconds = int(pd.Timedelta(self.step).total_seconds())
        if table.step_seconds > seconds:
            return table.with_note(f"The record's step is longer than {self.step}, so it was not averaged.")
        if table.step_seconds == seconds:
            return table
        step, expected = f"{seconds}s", seconds / table.step_seconds
        keys = pd.DataFrame({"series": table.frame["series"].array, "time": table.time.floor(step)})
        interval = (~keys.duplicated()).cumsum().to_numpy() - 1

        def mean(values: np.ndarray) -> np.ndarray:
            count = np.bincount(interval, np.isfinite(values))
            enough = count >= max(1, self.coverage * int(expected))
            return np.bincount(interval, np.nan_to_num(values)) / np.where(enough, count, np.nan)

        def combined(name: str, values: np.ndarray) -> np.ndarray:
            if name == "WD":
                angle = np.radians(values)
                return np.degrees(np.arctan2(mean(np.sin(angle)), mean(np.cos(angle)))) % 360
            return mean(values) * (expected if name in TOTALS else 1)

        columns, filled = {}, {}
        for name in table.variables:
            columns[name] = measured = combined(name, table.measured(name))
            if name in table.filled:
                columns[name] = np.where(np.isnan(measured), combined(name, table.values(name)), measured)
                filled[name] = np.isnan(measured) & np.isfinite(columns[name])
        frame = pd.concat(
            [keys.drop_duplicates(ignore_index=True)[["time", "series"]], pd.DataFrame(columns)], axis=1
        )
        rows = pd.Series(table.rows).groupby(interval).max().to_numpy()
        note = f"Values are means over {self.step}, where at least {self.coverage:.0%} of an interval is present."
        return replace(table, frame=frame, step=step, rows=rows, filled=filled).with_note(note)
