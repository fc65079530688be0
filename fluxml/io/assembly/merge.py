"""One variable's values from all raw tables, on the table's grid."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fluxml.data.averaging import combined
from fluxml.data.table import DAY
from fluxml.errors import InputError
from fluxml.io.variables.extract import ColumnData

COVERAGE = 0.5  # the share of a step's values that its mean needs
DAY_COVERAGE = 0.8  # the same, for steps of a day or more
_EXTREMES = {"TMAX": np.maximum, "RH_MAX": np.maximum, "TMIN": np.minimum, "RH_MIN": np.minimum}


def merge(
    name: str, pieces: Sequence[ColumnData], out: np.ndarray, overlaps: str
) -> tuple[np.ndarray | None, int]:
    """Fill `out`. Returns its marks of filled values, and how many measured values gave way to another.

    A measured value wins over a filled one, and any value over none.
    """
    if len(pieces) == 1 and len(pieces[0].values) == len(out) and pieces[0].parsed.in_order:
        out[:] = pieces[0].values
        return pieces[0].filled, 0
    values, at, filled = _joined(pieces)
    marked = any(piece.filled is not None for piece in pieces)
    marks = np.zeros(len(out), bool)
    out[:] = np.nan
    if (np.diff(at) > 0).all():
        out[at] = values
        marks[at] = filled
        return marks if marked else None, 0
    present = np.flatnonzero(np.isfinite(values))
    order = present if overlaps == "last" else present[::-1]
    order = order[np.argsort(~filled[order], kind="stable")]  # of those for one row, the last stays
    out[at[order]] = values[order]
    marks[at[order]] = filled[order]
    overruled = present[
        ~filled[present] & ~np.isclose(values[present], out[at[present]], rtol=1e-6, atol=1e-9)
    ]
    if len(overruled) and overlaps == "refuse":
        kept = order[at[order] == at[overruled[0]]][-1]
        raise _disagreement(name, pieces, kept, overruled)
    return marks if marked else None, len(overruled)


def _joined(pieces: Sequence[ColumnData]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All values, their rows in the table, and which of them are filled."""
    values = np.concatenate([piece.values for piece in pieces])
    at = np.concatenate([piece.parsed.at for piece in pieces])
    marks = [np.zeros(len(piece.values), bool) if piece.filled is None else piece.filled for piece in pieces]
    return values, at, np.concatenate(marks)


def _disagreement(name: str, pieces: Sequence[ColumnData], kept: int, overruled: np.ndarray) -> InputError:
    starts = np.cumsum([0, *(len(piece.values) for piece in pieces)])

    def locate(row: int) -> tuple[ColumnData, int]:
        index = int(np.searchsorted(starts, row, side="right")) - 1
        return pieces[index], row - starts[index]

    one, first = locate(kept)
    other, second = locate(overruled[0])
    remedy = (
        "If they are different stations, name the column that tells them apart with --set data.series=COLUMN. "
        "If the clock follows daylight saving, add --set data.timezone=Europe/Berlin or the like. "
        "If a column holds a further part of the time, name all parts with data.time; to average, set data.step."
        if one is other
        else "If each file is a station of its own, add --set data.series=file."
    )
    return InputError(
        f"The time {pd.Timestamp(one.parsed.stamps.seconds[first], unit='s')} occurs twice and {name} disagrees: "
        f"{one.values[first]:.8g} in {one.parsed.raw.place(first)}, but {other.values[second]:.8g} in "
        f"{other.parsed.raw.place(second)} (such values: {len(overruled):,}). {remedy} To keep one of them, add "
        "--set data.overlaps=first or last."
    )


def averaged(
    name: str, pieces: Sequence[ColumnData], out: np.ndarray, step: float, regular: bool
) -> np.ndarray | None:
    """Fill `out` from rows that are finer than its steps. Returns its marks of filled values."""
    values, at, filled = _joined(pieces)

    def over_steps(own: np.ndarray) -> np.ndarray:
        present = np.isfinite(own)
        share = np.concatenate(
            [np.full(len(piece.values), min(1, piece.parsed.step_seconds / step)) for piece in pieces]
        )
        if not regular:  # whatever readings there are stand for the whole step
            share = 1 / np.bincount(at, present, len(out)).clip(1)[at]
        found = combined(name, own, at, len(out), share, DAY_COVERAGE if step >= DAY else COVERAGE)
        if extreme := _EXTREMES.get(name):
            kept = present & np.isfinite(found[at])
            extreme.at(found, at[kept], own[kept])
        return found

    measured = over_steps(np.where(filled, np.nan, values))
    out[:] = measured
    if not filled.any():
        return None
    out[:] = np.where(np.isnan(measured), over_steps(values), measured)
    return np.isnan(measured) & np.isfinite(out)
