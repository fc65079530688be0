"""Respiration from night fluxes (Reichstein et al. 2005), with REddyProc's conventions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq

# The temperatures of the Lloyd and Taylor curve, in °C.
REFERENCE = 15.0
ZERO = -46.02
SENSITIVITY_RANGE = (30, 450)  # K
BEST_WINDOWS = 3
MAX_REACH_DAYS = 30  # further from any measured night, as in a polar day, respiration is unknown


class Respiration(NamedTuple):
    values: np.ndarray
    sensitivity: float  # E0, in K


def warmth_of(temperature: np.ndarray) -> np.ndarray:
    """What E0 multiplies in the Lloyd and Taylor curve."""
    return 1 / (REFERENCE - ZERO) - 1 / (temperature - ZERO).clip(1)


def respiration(night_flux: np.ndarray, temperature: np.ndarray, day: np.ndarray) -> Respiration:
    """Ecosystem respiration at every row; all NaN if the nights show no dependence on temperature.

    `night_flux` is NaN except where NEE and the temperature were measured at night. `day` numbers
    the rows' days: the whole days that have passed at the end of each.
    """
    warmth = warmth_of(temperature)
    nights = np.flatnonzero(np.isfinite(night_flux + temperature))
    fits = [
        _trimmed_fit(warmth[rows], night_flux[rows])
        for rows in _windows(nights, day, half=7, stride=5)
        if len(rows) > 6 and np.ptp(temperature[rows]) >= 5
    ]
    low, high = SENSITIVITY_RANGE
    best = sorted((error, value) for value, error in fits if low < value - error and value + error < high)
    unknown = Respiration(np.full(len(day), np.nan), np.nan)
    if len(best) < BEST_WINDOWS:
        return unknown
    sensitivity = float(np.mean([value for _, value in best[:BEST_WINDOWS]]))
    response = np.exp(sensitivity * warmth)
    levels = {
        round(rows.mean()): response[rows] @ night_flux[rows] / (response[rows] @ response[rows])
        for rows in _windows(nights, day, half=3, stride=4)
        if len(rows) > 2
    }
    places = np.array([row for row, level in levels.items() if level >= 0])
    if not len(places):
        return unknown
    level = np.interp(np.arange(len(day)), places, [levels[row] for row in places])
    around = np.concatenate([[-np.inf], day[places], [np.inf]])
    after = around.searchsorted(day)
    reach = np.minimum(around[after] - day, day - around[after - 1])
    return Respiration(np.where(reach <= MAX_REACH_DAYS, level * response, np.nan), sensitivity)


def _windows(rows: np.ndarray, day: np.ndarray, half: int, stride: int) -> Iterator[np.ndarray]:
    days = day[rows]
    for centre in range(half + 1, day[-1] + 1, stride):
        yield rows[slice(*days.searchsorted([centre - half, centre + half + 1]))]


def _trimmed_fit(warmth: np.ndarray, flux: np.ndarray) -> tuple[float, float]:
    """E0 and its standard error, without the twentieth of the points at each end of the residuals."""
    residuals = _fit(warmth, flux)[2]
    low, high = np.quantile(residuals, [0.05, 0.95])
    kept = (residuals >= low) & (residuals <= high)
    return _fit(warmth[kept], flux[kept])[:2] if kept.sum() > 2 else (np.nan, np.nan)


def _fit(warmth: np.ndarray, flux: np.ndarray) -> tuple[float, float, np.ndarray]:
    def residuals(guess: np.ndarray) -> np.ndarray:
        return flux - guess[0] * np.exp(guess[1] * warmth)

    with np.errstate(all="ignore"):
        found, covariance, details, _, status = leastsq(residuals, [2.0, 200.0], full_output=True)
    left = details["fvec"]
    if covariance is None or status > 4:
        return np.nan, np.nan, left
    return found[1], np.sqrt(covariance[1, 1] * (left @ left) / (len(flux) - 2)), left
