"""Putting time-stamped rows on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fluxml.data.table import DAY
from fluxml.errors import InputError
from fluxml.io.limits import is_mostly_padding, max_rows
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.time.spacing import CALENDAR, JITTER, Spacing, in_words, times_of

# A few rows that lie this far from all others probably have a mistyped year.
_STRAY_SECONDS = 5 * 366 * DAY
_STRAY_STEPS = 100


@dataclass(frozen=True)
class Grid:
    """For each row of the table: its time, its series, and its first row in the sources (-1 in a hole)."""

    time: np.ndarray
    codes: np.ndarray
    rows: np.ndarray


class _Rows:
    """The rows of all parsed tables, one after the other."""

    def __init__(self, parsed_tables: Sequence[ParsedTable]) -> None:
        self.parsed_tables = parsed_tables
        self.starts = np.cumsum([0, *(len(parsed.codes) for parsed in parsed_tables)])
        self.codes = np.concatenate([parsed.codes for parsed in parsed_tables])
        self.seconds = np.concatenate([parsed.stamps.seconds for parsed in parsed_tables]).astype("int64")
        self.at_end = np.repeat([parsed.stamps.at_end for parsed in parsed_tables], np.diff(self.starts))

    def name(self, row: int) -> str:
        index = int(np.searchsorted(self.starts, row, side="right")) - 1
        place = self.parsed_tables[index].raw.place(row - self.starts[index])
        return f"{place}: the time {pd.Timestamp(self.seconds[row], unit='s')}"

    def by_table(self, values: np.ndarray) -> list[np.ndarray]:
        """Split an array with a value for each row."""
        return np.split(values, self.starts[1:-1])


def lay_out(parsed_tables: Sequence[ParsedTable], spacing: Spacing) -> Grid:
    """Make the grid, and set each parsed table's `at`. A tick is the number of a step, counted alike for all series."""
    rows = _Rows(parsed_tables)
    calendar = None if spacing.averaged else _calendar(rows, spacing.step)
    if calendar is not None:
        # A time at the end of its interval belongs to the interval of the instant before it.
        ticks = np.searchsorted(calendar, rows.seconds - rows.at_end, side="right") - 1
    elif spacing.averaged:
        step = int(spacing.step[:-1])
        phase = np.zeros(rows.codes.max() + 1, int)
        ticks = (rows.seconds - rows.at_end) // step
    else:
        step = int(spacing.step[:-1])
        phase = _phases(rows, step)
        rows = _on_grid(rows, phase, spacing.step)
        ticks = (rows.seconds - phase[rows.codes] + step // 2) // step - rows.at_end
    if rows.at_end.any():
        parsed_tables[0].raw.notes.append(
            "The file's times are the ends of their intervals. Times here are the starts."
        )

    series_count = rows.codes.max() + 1
    first = np.full(series_count, ticks.max())
    last = np.full(series_count, ticks.min())
    np.minimum.at(first, rows.codes, ticks)
    np.maximum.at(last, rows.codes, ticks)
    lengths = last - first + 1
    columns = {name for parsed in parsed_tables for name in parsed.by_key}
    _check_length(rows, ticks, int(lengths.sum()), len(columns))

    shift = np.cumsum(lengths) - lengths - first  # from a series' ticks to its rows in the table
    at = ticks + shift[rows.codes]
    for parsed, own in zip(parsed_tables, rows.by_table(at), strict=True):
        parsed.at = own
        if calendar is not None:
            parsed.lengths = np.diff(calendar)[own - shift[parsed.codes]]
    codes = np.repeat(np.arange(len(lengths)), lengths)
    all_ticks = np.arange(len(codes)) - shift[codes]
    time = all_ticks * step + phase[codes] if calendar is None else calendar[all_ticks]
    source = np.full(len(codes), -1)
    source[at[::-1]] = np.arange(len(at))[::-1]  # backwards, so that the first row of a time stays
    return Grid(time.astype("datetime64[s]"), codes, source)


def _phases(rows: _Rows, step: int) -> np.ndarray:
    """How far after a multiple of the step each series' times usually lie."""
    rest = rows.seconds % step
    if (rest == rest[0]).all():
        return np.full(rows.codes.max() + 1, rest[0])
    counts = pd.DataFrame({"series": rows.codes, "rest": rest}).value_counts().reset_index()
    usual = counts.drop_duplicates("series").sort_values("series")["rest"].to_numpy()
    return np.where(np.minimum(usual, step - usual) <= JITTER * step, 0, usual)


def _calendar(rows: _Rows, step: str) -> np.ndarray | None:
    """The starts of uneven intervals: years, months, ten-day periods, or composites that begin anew each year."""
    if step not in CALENDAR and step not in (f"{days * DAY}s" for days in (8, 10, 16)):
        return None
    time = pd.DatetimeIndex(times_of(rows.seconds))
    days = pd.date_range(f"{time.year.min() - 1}", f"{time.year.max() + 1}-01-01", unit="s")
    if step in CALENDAR:
        return days[days.is_year_start if step == "YS" else days.is_month_start].asi8
    if (length := int(step[:-1]) // DAY) != 10:
        return days[days.day_of_year % length == 1].asi8 if (time.day_of_year % length == 1).all() else None
    marks = np.unique(np.where(time.is_month_end, 30, time.day) % 10)
    return days[days.day.isin([1, 11, 21])].asi8 if len(marks) == 1 else None


def _on_grid(rows: _Rows, phase: np.ndarray, step: str) -> _Rows:
    """Drop the rows that are off the grid. If more than a few of them hold values, the file is refused."""
    seconds = int(step[:-1])
    distance = np.abs((rows.seconds - phase[rows.codes] + seconds // 2) % seconds - seconds // 2)
    off = distance > JITTER * seconds
    notes = rows.parsed_tables[0].raw.notes
    if moved := np.count_nonzero(distance[~off]):
        notes.append(f"{moved:,} times were moved onto the grid, by at most {distance[~off].max()} s.")
    if not off.any():
        return rows
    lost = np.flatnonzero(off & ~np.concatenate([parsed.is_empty() for parsed in rows.parsed_tables]))
    if len(lost):
        found = f"{rows.name(lost[0])} is off the grid of the other times, whose step is {in_words(step)}."
        whole_table = any(own.all() for own in rows.by_table(off))
        if len(lost) > max(len(off) / 200, min(3, len(off) // 20)) or whole_table:
            raise InputError(
                f"{found} Correct or remove that row; if the times are irregular, average them with "
                "--set data.step=30min or the like."
            )
        notes.append(f"{found} Such rows ({len(lost):,}) were left out; data.step would average them in.")
    for parsed, own in zip(rows.parsed_tables, rows.by_table(off), strict=True):
        parsed.keep(~own)
    return _Rows(rows.parsed_tables)


def _check_length(rows: _Rows, ticks: np.ndarray, length: int, columns: int) -> None:
    """Refuse a grid that is too long, or that a few far times stretch, naming the row at the longest gap."""
    most = max_rows(rows.parsed_tables[0].raw.source, columns)
    if length <= min(most, len(ticks) + _STRAY_STEPS):
        return
    order = np.lexsort((ticks, rows.codes))
    codes = rows.codes[order]
    seconds = rows.seconds[order]
    steps = np.where(np.diff(codes) == 0, np.diff(ticks[order]), 0)
    cut = int(np.argmax(steps)) + 1
    own = np.flatnonzero(codes == codes[cut])
    before = own[own < cut]
    after = own[own >= cut]
    few, many = (before, after) if len(before) < len(after) else (after, before)
    stray = cut - 1 if few is before else cut
    gap = seconds[cut] - seconds[cut - 1]
    found = f"{rows.name(order[stray])} lies {steps.max():,} steps from the nearest other."
    if length > most or is_mostly_padding(length * columns, len(ticks) * columns):
        raise InputError(
            f"{found} The time grid would have {length:,} steps for {len(ticks):,} rows of {columns} columns, "
            "which is over the limit. Correct a mistyped year, or read the periods apart."
        )
    alone = len(few) <= max(1, len(many) // 100) and len(many) >= 3
    if alone and steps.max() > _STRAY_STEPS and gap > max(_STRAY_SECONDS, np.ptp(seconds[many])):
        raise InputError(f"{found} Is its year mistyped? Correct or remove that row.")
