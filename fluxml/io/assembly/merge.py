"""One variable's values from all raw tables, on the table's grid."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fluxml.data.averaging import combined
from fluxml.data.table import DAY
from fluxml.errors import InputError
from fluxml.io.variables.extract import ColumnData

COVERAGE, DAY_COVERAGE = 0.5, 0.8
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
    values = np.concatenate([piece.values for piece in pieces])
    at = np.concatenate([piece.parsed.at for piece in pieces])
    marked = any(piece.filled is not None for piece in pieces)
    filled = np.concatenate([np.zeros(len(p.values), bool) if p.filled is None else p.filled for p in pieces])
    marks = np.zeros(len(out), bool)
    out[:] = np.nan
    if (np.diff(at) > 0).all():
        out[at], marks[at] = values, filled
        return marks if marked else None, 0
    present = np.flatnonzero(np.isfinite(values))
    order = present if overlaps == "last" else present[::-1]
    order = order[np.argsort(~filled[order], kind="stable")]  # of those for one row, the last stays
    out[at[order]], marks[at[order]] = values[order], filled[order]
    beaten = present[~filled[present] & ~np.isclose(values[present], out[at[present]], rtol=1e-6, atol=1e-9)]
    if len(beaten) and overlaps == "refuse":
        raise _disagreement(name, pieces, order[at[order] == at[beaten[0]]][-1], beaten)
    return marks if marked else None, len(beaten)


def _disagreement(name: str, pieces: Sequence[ColumnData], kept: int, beaten: np.ndarray) -> InputError:
    starts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
    sides = []
    for row in (kept, beaten[0]):
        index = int(np.searchsorted(starts, row, side="right")) - 1
        sides.append((pieces[index], row - starts[index]))
    (one, first), (other, second) = sides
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
        f"{other.parsed.raw.place(second)} (such values: {len(beaten):,}). {remedy} To keep one of them, add "
        "--set data.overlaps=first or last."
    )


def averaged(
    name: str, pieces: Sequence[ColumnData], out: np.ndarray, step: float, regular: bool
) -> np.ndarray | None:
    """Fill `out` from rows that are finer than its steps. Returns its marks of filled values."""
    values, at = np.concatenate([p.values for p in pieces]), np.concatenate([p.parsed.at for p in pieces])
    filled = np.concatenate([np.zeros(len(p.values), bool) if p.filled is None else p.filled for p in pieces])

    def over_steps(own: np.ndarray) -> np.ndarray:
        present = np.isfinite(own)
        share = np.concatenate([np.full(len(p.values), min(1, p.parsed.step_seconds / step)) for p in pieces])
        if not regular:  # whatever readings there are stand for the whole step
            share = 1 / np.bincount(at, present, len(out)).clip(1)[at]
        found = combined(name, own, at, len(out), share, DAY_COVERAGE if step >= DAY else COVERAGE)
        if extreme := _EXTREMES.get(name):
            kept = present & np.isfinite(found[at])
            extreme.at(found, at[kept], own[kept])
        return found

    out[:] = measured = over_steps(np.where(filled, np.nan, values))
    if not filled.any():
        return None
    out[:] = np.where(np.isnan(measured), over_steps(values), measured)
    return np.isnan(measured) & np.isfinite(out)
