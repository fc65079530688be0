"""Putting time-stamped rows on a regular grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fluxml.data.table import DAY
from fluxml.errors import InputError
from fluxml.io.limits import is_mostly_padding, max_rows
from fluxml.io.parsed_table import ParsedTable

_CALENDAR = {"YS": "datetime64[Y]", "MS": "datetime64[M]"}
JITTER = 1 / 20  # of a step: a time this near the grid is moved onto it
_STRAY_SECONDS, _STRAY_STEPS = 5 * 366 * DAY, 100
_ENOUGH_GAPS = 24  # to be sure of a file's own step


@dataclass(frozen=True)
class Grid:
    """For each row of the table: its time, its series, and its first row in the sources (-1 in a hole)."""

    time: np.ndarray
    codes: np.ndarray
    rows: np.ndarray


def in_words(step: str) -> str:
    if step in _CALENDAR:
        return "1 year" if step == "YS" else "1 month"
    seconds = int(step[:-1])
    size, unit = next(
        (n, unit) for n, unit in [(DAY, "d"), (3600, "h"), (60, "min"), (1, "s")] if seconds % n == 0
    )
    return f"{seconds // size} {unit}"


def choose_step(parts: Sequence[ParsedTable], expected: str | None) -> str:
    """The most common spacing of the times, as a pandas frequency. All files must have it."""
    gaps = [_gaps(part.codes, part.stamps.seconds) for part in parts]
    seconds = np.concatenate([part.stamps.seconds for part in parts])
    pooled = np.concatenate(gaps)
    if not len(pooled):
        pooled = _gaps(np.concatenate([part.codes for part in parts]), seconds)
    if not len(pooled) and not expected:
        raise InputError(
            f"{parts[0].sheet.source}: at least two different times are needed to tell the time step."
        )
    step = expected or _step(pooled, seconds)
    for part, own in zip(parts, gaps, strict=True):
        regular = len(own) >= _ENOUGH_GAPS and (own == np.median(own)).mean() > 0.5
        if regular and (found := _step(own, part.stamps.seconds)) != step:
            others = "the model was trained on" if expected else "the other files have"
            raise InputError(
                f"{part.sheet.source} has a step of {in_words(found)}, but {others} {in_words(step)}. "
                "Average the finer data to the coarser step first, or leave that file out."
            )
    return step


def _gaps(codes: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    order = np.lexsort((seconds, codes))
    gaps = np.diff(seconds[order])
    return gaps[(np.diff(codes[order]) == 0) & (gaps > 0)]


def _step(gaps: np.ndarray, seconds: np.ndarray) -> str:
    minutes = np.round(gaps / 60) * 60
    sizes, counts = np.unique(
        np.where(np.abs(gaps - minutes) <= JITTER * gaps, minutes, gaps), return_counts=True
    )
    usual = sizes[np.argmax(counts)]
    if usual >= 28 * DAY:
        time = pd.DatetimeIndex(_times(seconds))
        if usual >= 365 * DAY and (time.month.nunique() == 1):
            return "YS"
        if time.is_month_start.all() or (usual <= 31 * DAY and len(sizes) > 1):
            return "MS"
    return f"{int(usual)}s"


def _times(seconds: np.ndarray) -> np.ndarray:
    return seconds.astype("int64").astype("datetime64[s]")


class _Rows:
    """The rows of all parts, one after the other."""

    def __init__(self, parts: Sequence[ParsedTable]) -> None:
        self.parts = parts
        self.starts = np.cumsum([0, *(len(part.codes) for part in parts)])
        self.codes = np.concatenate([part.codes for part in parts])
        self.seconds = np.concatenate([part.stamps.seconds for part in parts]).astype("int64")
        self.at_end = np.repeat([part.stamps.at_end for part in parts], np.diff(self.starts))

    def name(self, row: int) -> str:
        part = int(np.searchsorted(self.starts, row, side="right")) - 1
        place = self.parts[part].sheet.place(row - self.starts[part])
        return f"{place}: the time {pd.Timestamp(self.seconds[row], unit='s')}"


def lay_out(parts: Sequence[ParsedTable], step: str) -> Grid:
    """Make the grid, and set each part's `at`."""
    rows, notes = _Rows(parts), parts[0].sheet.notes
    if step in _CALENDAR:
        # A time at the end of its interval belongs to the month or year of the instant before it.
        ticks = _times(rows.seconds - rows.at_end).astype(_CALENDAR[step]).astype("int64")
    else:
        phase = _phases(rows, int(step[:-1]))
        ticks, rest = np.divmod(rows.seconds - phase[rows.codes] + int(step[:-1]) // 2, int(step[:-1]))
        _check_on_grid(rows, np.abs(rest - int(step[:-1]) // 2), step)
        ticks -= rows.at_end
    if rows.at_end.any():
        notes.append("The file's times are the ends of their intervals. Times here are the starts.")
    spans = pd.Series(ticks).groupby(rows.codes).agg(["min", "max"]).to_numpy()
    lengths = spans[:, 1] - spans[:, 0] + 1
    _check_length(rows, ticks, int(lengths.sum()), len({name for part in parts for name in part.by_key}))
    shift = np.cumsum(lengths) - lengths - spans[:, 0]
    at = ticks + shift[rows.codes]
    for part, own in zip(parts, np.split(at, rows.starts[1:-1]), strict=True):
        part.at = own
    codes = np.repeat(np.arange(len(lengths)), lengths)
    every = np.arange(len(codes)) - shift[codes]
    time = every.astype(_CALENDAR[step]) if step in _CALENDAR else every * int(step[:-1]) + phase[codes]
    source = np.full(len(codes), -1)
    source[at[::-1]] = np.arange(len(at))[::-1]
    return Grid(time.astype("datetime64[s]"), codes, source)


def _phases(rows: _Rows, step: int) -> np.ndarray:
    """How far after a multiple of the step each series' times usually lie."""
    rest = rows.seconds % step
    if (rest == rest[0]).all():
        return np.full(rows.codes.max() + 1, rest[0])
    counts = pd.DataFrame({"series": rows.codes, "rest": rest}).value_counts().reset_index()
    usual = counts.drop_duplicates("series").sort_values("series")["rest"].to_numpy()
    return np.where(np.minimum(usual, step - usual) <= JITTER * step, 0, usual)


def _check_on_grid(rows: _Rows, distance: np.ndarray, step: str) -> None:
    for row in np.flatnonzero(distance > JITTER * int(step[:-1]))[:1]:
        raise InputError(
            f"{rows.name(row)} is off the grid of the other times, whose step is {in_words(step)}. "
            "Correct or remove that row; if the times are irregular, average to a regular step first."
        )
    if distance.any():
        rows.parts[0].sheet.notes.append(
            f"{np.count_nonzero(distance):,} times were moved onto the grid, by at most {distance.max()} s."
        )


def _check_length(rows: _Rows, ticks: np.ndarray, length: int, columns: int) -> None:
    """Refuse a grid that is too long, or that a few far times stretch, naming the row at the longest gap."""
    most = max_rows(rows.parts[0].sheet.source, columns)
    if length <= min(most, len(ticks) + _STRAY_STEPS):
        return
    order = np.lexsort((ticks, rows.codes))
    codes, seconds = rows.codes[order], rows.seconds[order]
    steps = np.where(np.diff(codes) == 0, np.diff(ticks[order]), 0)
    cut = int(np.argmax(steps)) + 1
    own = np.flatnonzero(codes == codes[cut])
    before, after = own[own < cut], own[own >= cut]
    few, many, far = (before, after, cut - 1) if len(before) < len(after) else (after, before, cut)
    gap = seconds[cut] - seconds[cut - 1]
    found = f"{rows.name(order[far])} lies {steps.max():,} steps from the nearest other."
    if length > most or is_mostly_padding(length * columns, len(ticks) * columns):
        raise InputError(
            f"{found} The time grid would have {length:,} steps for {len(ticks):,} rows of {columns} columns, "
            "which is over the limit. Correct a mistyped year, or read the periods apart."
        )
    alone = len(few) <= max(1, len(many) // 100) and len(many) >= 3
    if alone and steps.max() > _STRAY_STEPS and gap > max(_STRAY_SECONDS, np.ptp(seconds[many])):
        raise InputError(f"{found} Is its year mistyped? Correct or remove that row.")
