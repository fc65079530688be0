"""Putting time-stamped rows on a regular grid."""

import numpy as np
import pandas as pd

from fluxml.errors import InputError

MAX_GRID_ROWS = 20_000_000


def infer_step(time: pd.Series, series: pd.Series, source: str) -> str:
    """The most common spacing of the stamps, as a pandas frequency."""
    stamps = pd.DataFrame({"series": series, "time": time}).drop_duplicates().sort_values(["series", "time"])
    gaps = stamps.groupby("series")["time"].diff().dropna()
    if gaps.empty:
        raise InputError(f"{source}: at least two different times are needed to tell the time step.")
    usual = gaps.mode().iloc[0]
    if usual >= pd.Timedelta(days=28) and time.dt.is_month_start.all():
        return "YS" if time.dt.is_year_start.all() else "MS"
    return f"{int(usual.total_seconds())}s"


def regular_rows(time: pd.Series, series: pd.Series, step: str, source: str) -> pd.DataFrame:
    """The grid: `series`, `time`, and `row`, the position of the source row (-1 in a hole)."""
    stamps = pd.DataFrame({"series": series.to_numpy(), "time": time.to_numpy(), "row": np.arange(len(time))})
    repeated = stamps.duplicated(["series", "time"])
    if repeated.any():
        raise InputError(
            f"{source}: the time {stamps['time'][repeated].iloc[0]} occurs twice. If the file holds "
            "several stations, name the column that tells them apart with --set data.series=COLUMN."
        )
    spans = stamps.groupby("series", sort=False)["time"].agg(["min", "max"])
    if step.endswith("s") and ((spans["max"] - spans["min"]) / pd.Timedelta(step)).sum() > MAX_GRID_ROWS:
        raise InputError(
            f"{source}: the times from {time.min()} to {time.max()} make more than {MAX_GRID_ROWS:,} "
            "steps. Is a year mistyped?"
        )
    grid = pd.concat(
        pd.DataFrame({"series": name, "time": pd.date_range(first, last, freq=step, unit="s")})
        for name, first, last in spans.itertuples()
    ).merge(stamps, how="left", on=["series", "time"])
    stray = np.setdiff1d(stamps["row"], grid["row"])
    if len(stray):
        raise InputError(
            f"{source}: the time {time.iloc[stray[0]]} in data row {stray[0] + 1} is off the grid of "
            f"step {step}. Correct or remove that row."
        )
    return grid.assign(row=grid["row"].fillna(-1).astype(int))
