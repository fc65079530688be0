"""Marginal distribution sampling (Reichstein et al. 2005), with REddyProc's conventions."""

from typing import NamedTuple

import numpy as np

from fluxml.physics.runs import gap_lengths

MAX_GAP_DAYS = 60
MIN_DONORS = 2
BLOCK_DAYS = 2  # the gaps of this many days are compared with their donors at once

# What must be alike, within how many days, and the flag. The first that finds donors wins.
_SEQUENCE = [
    ("weather", 7, 1),
    ("weather", 14, 2),
    ("radiation", 7, 1),
    ("hour", 0, 1),
    ("hour", 1, 2),
    ("hour", 2, 2),
    *(("weather", days, 2 if days <= 28 else 3) for days in range(21, 71, 7)),
    *(("radiation", days, 2 if days == 14 else 3) for days in range(14, 71, 7)),
    *(("hour", days, 3) for days in range(7, 211, 7)),
]


class Sampled(NamedTuple):
    """`flag` is 0 where measured and 1 to 3 where filled. All three are NaN where a gap stays."""

    values: np.ndarray
    sd: np.ndarray
    flag: np.ndarray


def mds(
    flux: np.ndarray, radiation: np.ndarray, deficit: np.ndarray, temperature: np.ndarray, steps_a_day: int
) -> Sampled:
    """Fill gaps with the mean flux under like conditions. The drivers are in W m-2, hPa and °C."""
    result = Sampled(flux.copy(), np.full(len(flux), np.nan), np.where(np.isnan(flux), np.nan, 0.0))
    drivers = np.stack([radiation, deficit, temperature])
    limits = _limits(radiation)
    lengths = gap_lengths(flux)
    rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_GAP_DAYS * steps_a_day))
    for alike, days, flag in _SEQUENCE:
        if not len(rows):
            break
        if alike == "hour":
            count, total, squares = _at_the_hour(flux, rows, days, steps_a_day)
        else:
            used = slice(None if alike == "weather" else 1)
            count, total, squares = _look_up(flux, drivers[used], limits[used], rows, days, steps_a_day)
        found = count >= MIN_DONORS
        count, mean = count[found], total[found] / count[found]
        result.values[rows[found]] = mean
        result.sd[rows[found]] = _deviation(count, total[found], squares[found])
        result.flag[rows[found]] = flag
        rows = rows[~found]
    return result


def scatter(
    flux: np.ndarray, radiation: np.ndarray, deficit: np.ndarray, temperature: np.ndarray, steps_a_day: int
) -> np.ndarray:
    """At each measured value, the standard deviation of those under like weather within a week, if it has any."""
    rows = np.flatnonzero(np.isfinite(flux))
    result = np.full(len(flux), np.nan)
    sums = _look_up(
        flux, np.stack([radiation, deficit, temperature]), _limits(radiation), rows, 7, steps_a_day
    )
    found = sums[0] > MIN_DONORS
    result[rows[found]] = _deviation(*sums[:, found])
    return result


def _limits(radiation: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(radiation.clip(20, 50), 5.0, 2.5))


def _deviation(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.sqrt((squares - total**2 / count).clip(0) / (count - 1))


def _look_up(
    flux: np.ndarray, drivers: np.ndarray, limits: np.ndarray, rows: np.ndarray, days: int, steps_a_day: int
) -> np.ndarray:
    """The count, the sum and the sum of squares of each row's donors."""
    known = np.isfinite(drivers).all(axis=0)
    donors = np.flatnonzero(known & np.isfinite(flux))
    powers = np.vander(flux[donors], 3, increasing=True)
    conditions = drivers[:, donors]
    sums = np.zeros((len(rows), 3))
    reach = days * steps_a_day
    asked = np.flatnonzero(known[rows])
    cuts = np.flatnonzero(np.diff(rows[asked] // (BLOCK_DAYS * steps_a_day))) + 1
    for block in filter(len, np.split(asked, cuts)):
        at = rows[block, None]
        near = slice(*donors.searchsorted([at[0, 0] - reach, at[-1, 0] + reach + 1]))
        alike = np.abs(donors[near] - at) <= reach
        for driver, limit, condition in zip(drivers, limits, conditions, strict=True):
            alike &= np.abs(condition[near] - driver[at]) < limit[at]
        sums[block] = alike @ powers[near]
    return sums.T


def _at_the_hour(flux: np.ndarray, rows: np.ndarray, days: int, steps_a_day: int) -> np.ndarray:
    hour = steps_a_day // 24
    offsets = (steps_a_day * np.arange(-days, days + 1)[:, None] + np.arange(-hour, hour + 1)).ravel()
    donors = np.pad(flux, offsets[-1], constant_values=np.nan)[rows[:, None] + offsets + offsets[-1]]
    return np.stack(
        [np.isfinite(donors).sum(axis=1), np.nansum(donors, axis=1), np.nansum(donors**2, axis=1)]
    )
