"""Evaporation, and the closure of the energy balance."""

from typing import NamedTuple

import numpy as np
from scipy.stats import linregress

MIN_STEPS = 100


def latent_heat(temperature: np.ndarray) -> np.ndarray:
    """Of vaporisation, in J kg-1, at a temperature in °C (FAO-56, equation 3-1)."""
    return 2.501e6 - 2361 * temperature


class Closure(NamedTuple):
    """The turbulent fluxes regressed on the available energy, and the `ratio` of their sums."""

    slope: float
    intercept: float
    r2: float
    ratio: float
    steps: int


def closure(available: np.ndarray, turbulent: np.ndarray) -> Closure | None:
    both = np.isfinite(available + turbulent)
    x, y = available[both], turbulent[both]
    if len(x) < MIN_STEPS or not np.ptp(x):
        return None
    line = linregress(x, y)
    return Closure(line.slope, line.intercept, line.rvalue**2, y.sum() / x.sum(), len(x))
