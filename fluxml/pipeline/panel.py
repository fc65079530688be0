"""Laying a table's series side by side on one time axis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from fluxml.data.table import Table
from fluxml.errors import InputError

MAX_VALUES = 150_000_000
MAX_KINDS = 12


def time_axis(table: Table, extra: int = 0) -> pd.DatetimeIndex:
    """Every step from the table's first to its last, and `extra` more."""
    steps = len(pd.date_range(table.time.min(), table.time.max(), freq=table.step))
    return pd.date_range(table.time.min(), periods=steps + extra, freq=table.step, unit=table.time.unit)


def side_by_side(
    table: Table,
    read: Callable[[str], np.ndarray],
    names: Sequence[str],
    time: pd.DatetimeIndex,
    series: list[str],
) -> np.ndarray:
    """Time × series × variables; `read` gives a variable's column of the table."""
    if len(time) * len(series) * len(names) > MAX_VALUES:
        raise InputError(
            f"{table.name}: {len(series)} series of {len(time):,} steps are too many to forecast together."
        )
    row = time.get_indexer(table.time)
    column = pd.Index(series).get_indexer(table.frame["series"])
    if (row < 0).any():
        raise InputError(
            f"{table.name}: the times of {table.frame['series'].iloc[row.argmin()]} are shifted against those of "
            "the other series. Average them to one grid with --set prepare.average.step=STEP."
        )
    cube = np.full((len(time), len(series), len(names)), np.nan)
    for index, name in enumerate(names):
        cube[row[column >= 0], column[column >= 0], index] = read(name)[column >= 0]
    return cube


def period_frame(table: Table, name: str, rows: np.ndarray) -> pd.DataFrame:
    """A variable's measured values in some rows, as time × series, over the span of those rows."""
    time = time_axis(table)
    values = side_by_side(
        table, lambda _: np.where(rows, table.measured(name), np.nan), [name], time, table.series
    )
    return pd.DataFrame(values[..., 0], time, table.series).loc[
        table.time[rows].min() : table.time[rows].max()
    ]


def kinds_of(series: list[str]) -> tuple[int, list[str]]:
    """What sorts the series into a few kinds, such as crops: a part of their names, and its values."""
    parts = pd.DataFrame([name.split("/") for name in series])
    counts = parts.nunique()
    counts = counts[counts.between(2, MAX_KINDS) & parts.notna().all()]
    if counts.empty:
        return 0, []
    part = int(counts.idxmin())
    return part, sorted(set(parts[part]))


@dataclass(frozen=True)
class Origins:
    """Where each sample stands: its step on the time axis, and the series at each of its stations."""

    time: pd.DatetimeIndex
    series: list[str]
    step: np.ndarray
    member: np.ndarray

    def windows(self, cube: np.ndarray, first: int, length: int) -> np.ndarray:
        """From time × series × variables to samples × steps × stations × variables, from step `first` on."""
        before = max(-first, 0)
        padded = np.concatenate([np.full((before, *cube.shape[1:]), np.nan), cube])
        view = sliding_window_view(padded, length, axis=0)
        return np.moveaxis(view[self.step[:, None] + before + first, self.member], -1, 1)

    def times(self, lead: int | np.ndarray) -> np.ndarray:
        return self.time.to_numpy()[self.step[:, None, None, None] + lead]
