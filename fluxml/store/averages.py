"""Means over steps of time, by way of sums that can be added up further."""

import numpy as np

from fluxml.data.averaging import TOTALS
from fluxml.io.variables.non_inputs import canonical

MIN_RESULTANT = 1e-9  # directions that cancel out have no mean


def terms(values: np.ndarray) -> np.ndarray:
    """What each value adds to the four `SUMS`."""
    angles = np.radians(values)
    return np.column_stack([np.ones(len(values)), values, np.sin(angles), np.cos(angles)])


def add_up(groups: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each of the sorted `groups` once, with the total of its rows of `sums`."""
    distinct, starts = np.unique(groups, return_index=True)
    return distinct, np.add.reduceat(sums, starts) if len(starts) else sums


def is_direction(variable: str) -> bool:
    return canonical(variable) == "WD"


def is_total(variable: str) -> bool:
    return canonical(variable) in TOTALS


def means(variable: str, sums: np.ndarray) -> np.ndarray:
    """Arithmetic means, but the total of rain or sunshine, and the direction of wind's mean unit vector."""
    count, total, sines, cosines = sums.T
    if is_total(variable):
        return total
    if not is_direction(variable):
        return total / count
    degrees = np.degrees(np.arctan2(sines, cosines)).round(9) % 360
    return np.where(np.hypot(sines, cosines) > MIN_RESULTANT * count, degrees.round(9), np.nan)
