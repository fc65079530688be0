"""What the measured flux on both sides of a gap says about the inside."""

import math

import numpy as np
from scipy.linalg import solveh_banded
from scipy.signal import lfilter

# How much a regression's coefficients resist a change from one day to the next, in measured days.
STIFFNESS = (5.0, 0.5, 0.05)
MEMORY_DAYS = 60
SPANS_HOURS = (1, 4, 24)
SAME_HOUR_DAYS = 3


def local_regressions(terms: np.ndarray, flux: np.ndarray, steps_a_day: int) -> np.ndarray:
    """For each stiffness, a regression of the flux on `terms` whose coefficients drift by the day.

    They stray from those of the whole record as a first-order autoregression, which makes the normal
    equations banded: the cost grows only with the number of days.
    """
    size, width = terms.shape
    days = math.ceil(size / steps_a_day)
    known = np.isfinite(flux)
    x = terms * known[:, None]
    overall = terms @ np.linalg.solve(x.T @ x + np.eye(width), x.T @ np.nan_to_num(flux))
    both = np.column_stack([x, np.nan_to_num(flux - overall)])
    both = np.pad(both, [(0, days * steps_a_day - size), (0, 0)]).reshape(days, steps_a_day, -1)
    products = both.transpose(0, 2, 1) @ both / steps_a_day
    bands = np.zeros((width + 1, days, width))
    for offset in range(width):
        bands[offset, :, : width - offset] = products[:, :width, :width].diagonal(-offset, 1, 2)
    keep = np.exp(-1 / MEMORY_DAYS)
    prior = np.zeros_like(bands)
    prior[0] = 1 + keep**2
    prior[0, [0, -1]] = 1
    prior[width] = -keep
    fits = []
    for stiffness in STIFFNESS:
        system = (bands + stiffness * prior).reshape(width + 1, -1)
        drift = solveh_banded(system, products[:, :width, width].ravel(), lower=True).reshape(days, width)
        fits.append(overall + (terms * drift.repeat(steps_a_day, axis=0)[:size]).sum(axis=1))
    return np.column_stack(fits)


def flux_features(terms: np.ndarray, flux: np.ndarray, steps_a_day: int) -> tuple[np.ndarray, np.ndarray]:
    """A first guess at every row, and columns that say what was measured nearby and how far away."""
    stiff, guess, loose = local_regressions(terms, flux, steps_a_day).T
    known = np.isfinite(flux)
    errors = np.nan_to_num(flux - guess)
    behind = _behind(errors, known, steps_a_day)
    ahead = _behind(errors[::-1], known[::-1], steps_a_day)[::-1]
    same_hour = _same_hour(errors, known, steps_a_day)
    columns = [guess, stiff - guess, loose - guess, behind, ahead, behind + ahead, same_hour]
    return guess, np.column_stack(columns).astype(np.float32)


def _behind(errors: np.ndarray, known: np.ndarray, steps_a_day: int) -> np.ndarray:
    """The distance to the last measured row, and fading means of the errors up to it."""
    rows = np.arange(len(known))
    distance = rows - np.maximum.accumulate(np.where(known, rows, -len(rows)))
    columns = [np.log1p(np.minimum(distance / steps_a_day, 30) * 48)]
    for hours in SPANS_HOURS:
        total, weight = lfilter([1], [1, -np.exp(-24 / hours / steps_a_day)], [errors, known])
        columns.append(total / (weight + 0.5))
    return np.column_stack(columns)


def _same_hour(errors: np.ndarray, known: np.ndarray, steps_a_day: int) -> np.ndarray:
    """The mean error within an hour of the same time on the days around."""
    hour = steps_a_day // 24
    reach = SAME_HOUR_DAYS * steps_a_day
    offsets = np.arange(-reach - hour, reach + hour + 1)
    padded = np.pad([errors, known], [(0, 0), (offsets[-1], offsets[-1])])
    starts = np.flatnonzero((offsets + hour) % steps_a_day <= 2 * hour)
    total, count = np.sum([padded[:, start : start + len(errors)] for start in starts], axis=0)
    return total / (count + 3)
