"""GPP and respiration from the light response by day (Lasslop et al. 2010)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq

from fluxml.physics.partitioning import MAX_REACH_DAYS, warmth_of

# Days. Windows move by one, not the usual two, so that the result does not depend on the record's first day.
DAY_WINDOW = 4
NIGHT_WINDOW = 12
SMOOTHING_DAYS = 15
MIN_RECORDS = 10
SENSITIVITIES = np.linspace(50, 400, 71)  # K
DRY_AIR = 10  # hPa; above this VPD, uptake falls
MAX_YIELD = 0.22  # µmol J-1
MAX_UPTAKE = 250  # µmol m-2 s-1
# A curve is its fall with VPD (k), its greatest uptake (β), its yield (α) and its respiration at 15 °C.
PRIOR_SPREAD = [50.0, 600, 10]
# That of respiration is this multiple of the nights' level. Without it, a few noisy winter days can give a summer's.
RESPIRATION_SPREAD = 2
LOWEST_LEVEL = 0.5


class Partitioned(NamedTuple):
    gpp: np.ndarray
    reco: np.ndarray


def daytime_partition(
    flux: np.ndarray, noise: np.ndarray, weather: np.ndarray, night: np.ndarray, steps_a_day: int
) -> Partitioned:
    """Both at every row, and NaN far from any window that has a curve.

    `flux` is measured NEE and `noise` its standard deviation. `weather` has rows of radiation, temperature
    and VPD, without gaps. `night` marks the dark.
    """
    light = weather[0].clip(0)
    warmth = warmth_of(weather[1])
    dryness = (weather[2] - DRY_AIR).clip(0)
    centres = np.arange(DAY_WINDOW // 2, len(flux) // steps_a_day) * steps_a_day
    nights, days = (np.flatnonzero(np.isfinite(flux) & part) for part in (night, ~night & (light > 4)))
    from_nights = _from_nights(flux, warmth, nights, centres, steps_a_day)
    fits: list[tuple[float, float, np.ndarray]] = []
    for centre, (sensitivity, level) in zip(centres, from_nights, strict=True):
        rows = _around(days, int(centre), DAY_WINDOW * steps_a_day)
        if len(rows) >= MIN_RECORDS and np.isfinite(level):
            x = np.stack([light[rows], dryness[rows], np.exp(sensitivity * warmth[rows])])
            curve = _curve(x, flux[rows], noise[rows], level, fits[-1][2][2] if fits else np.nan)
            if curve is not None and (not fits or rows.mean() > fits[-1][0]):
                fits.append((rows.mean(), sensitivity, curve))
    if not fits:
        return Partitioned(*np.full((2, len(flux)), np.nan))
    places, sensitivities, curves = map(np.array, zip(*fits, strict=True))
    row = np.arange(len(flux))
    position = np.interp(row, places, np.arange(len(places)))
    before, after = np.floor(position).astype(int), np.ceil(position).astype(int)
    first, second = (
        np.stack(_parts(curves[own].T, np.stack([light, dryness, np.exp(sensitivities[own] * warmth)])))
        for own in (before, after)
    )
    reach = np.minimum(np.abs(row - places[before]), np.abs(row - places[after])) / steps_a_day
    return Partitioned(
        *np.where(reach <= MAX_REACH_DAYS, first + (position - before) * (second - first), np.nan)
    )


def _around(rows: np.ndarray, centre: int, width: int) -> np.ndarray:
    return rows[slice(*rows.searchsorted([centre - width // 2, centre + width // 2]))]


def _from_nights(
    flux: np.ndarray, warmth: np.ndarray, nights: np.ndarray, centres: np.ndarray, steps_a_day: int
) -> np.ndarray:
    """For each window, E0 smoothed over time, and the respiration at 15 °C that its nights then show."""
    windows = [_around(nights, centre, NIGHT_WINDOW * steps_a_day) for centre in centres]
    values, weights = np.zeros((2, len(centres)))
    for number, rows in enumerate(windows):
        if len(rows) >= MIN_RECORDS:
            response = np.exp(SENSITIVITIES[:, None] * warmth[rows])
            left = flux[rows] @ flux[rows] - (response @ flux[rows]).clip(0) ** 2 / (response**2).sum(axis=1)
            if 0 < (best := left.argmin()) < len(left) - 1:
                bend = np.diff(left[best - 1 : best + 2], 2)[0] / np.diff(SENSITIVITIES)[0] ** 2
                variance = 2 * left[best] / (len(rows) - 2) / max(bend, 1e-12)
                values[number] = SENSITIVITIES[best]
                weights[number] = 1 / (variance + 30**2)
    if not weights.any():
        return np.full((len(centres), 2), np.nan)
    near = np.exp(-0.5 * ((centres[:, None] - centres) / steps_a_day / SMOOTHING_DAYS) ** 2)
    shares = (near + 1 / len(centres)) * weights  # far from any estimate, the record's mean holds
    smooth = shares @ values / shares.sum(axis=1)
    levels = {}
    for centre, sensitivity, rows in zip(centres, smooth, windows, strict=True):
        if len(rows) > 2:
            response = np.exp(sensitivity * warmth[rows])
            levels[centre] = max(0, response @ flux[rows] / (response @ response))
    return np.column_stack([smooth, np.interp(centres, list(levels), list(levels.values()))])


def _parts(curve: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`x` has rows of radiation, of VPD above its limit, and of respiration as a share of that at 15 °C."""
    greatest = curve[1] * np.exp(-curve[0] * x[1])
    linear = curve[2] * x[0]
    return greatest * linear / (greatest + linear + 1e-12), curve[3] * x[2]


def _curve(
    x: np.ndarray, flux: np.ndarray, noise: np.ndarray, level: float, last_yield: float
) -> np.ndarray | None:
    """A window's curve. A k below zero is fixed at zero, and a yield that is too high at the last window's."""
    prior = np.array([0.05, np.ptp(np.quantile(flux, [0.03, 0.97])), 0.1, level])
    noise = noise.clip(np.quantile(noise, 0.3))
    fixed = {0: 0.0} if (x[1] > 0).sum() < MIN_RECORDS else {}
    curve = _fit(x, flux, noise, prior, fixed)
    if curve[0] < 0:
        curve = _fit(x, flux, noise, prior, fixed := {0: 0.0})
    if curve[2] > MAX_YIELD and np.isfinite(last_yield):
        curve = _fit(x, flux, noise, prior, fixed | {2: last_yield})
    return curve if (curve >= 0).all() and curve[1] <= min(MAX_UPTAKE, 4 * prior[1]) else None


def _fit(
    x: np.ndarray, flux: np.ndarray, noise: np.ndarray, prior: np.ndarray, fixed: dict[int, float]
) -> np.ndarray:
    curve = prior.copy()
    free = [place for place in range(len(prior)) if place not in fixed]
    curve[list(fixed)] = list(fixed.values())
    spread = np.array([*PRIOR_SPREAD, RESPIRATION_SPREAD * max(prior[3], LOWEST_LEVEL)])

    def misfit(values: np.ndarray) -> np.ndarray:
        curve[free] = values
        gpp, reco = _parts(curve, x)
        return np.concatenate([(reco - gpp - flux) / noise, (curve - prior) / spread])

    with np.errstate(all="ignore"):
        curve[free] = leastsq(misfit, prior[free], full_output=True, ftol=1e-4, maxfev=100, factor=0.3)[0]
    return curve
