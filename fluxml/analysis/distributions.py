"""Questions to predictive distributions, each given as a row of its quantiles at `LEVELS`.

Between those levels a distribution is linear. Beyond the outer ones it has exponential tails, at the rate
at which it falls from the 90 % interval's ends to them.
"""

from collections.abc import Sequence

import numpy as np

from fluxml.analysis.intervals import BOUNDS, LEVELS

TAIL = LEVELS[0]
SPACING = LEVELS[1] - LEVELS[0]


def _tail_lengths(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    folds = np.log(LEVELS[BOUNDS[0]] / TAIL)
    return (draws[:, BOUNDS[0]] - draws[:, 0]) / folds, (draws[:, -1] - draws[:, BOUNDS[1]]) / folds


def quantile_at(draws: np.ndarray, level: float) -> np.ndarray:
    below, above = _tail_lengths(draws)
    if level < LEVELS[0]:
        return draws[:, 0] - below * np.log(TAIL / level)
    if level >= LEVELS[-1]:
        return draws[:, -1] + above * np.log(TAIL / (1 - level))
    place, share = divmod(round((level - TAIL) / SPACING, 9), 1)
    left, right = draws[:, int(place)], draws[:, min(int(place) + 1, len(LEVELS) - 1)]
    return left + share * (right - left)


def exceedance(draws: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """The probability of a value above each row's threshold; NaN where that is."""
    count = (draws <= threshold[:, None]).sum(axis=1)
    rows = np.arange(len(draws))
    place = count.clip(1, len(LEVELS) - 1)
    left, right = draws[rows, place - 1], draws[rows, place]
    below, above = (np.maximum(length, 1e-100) for length in _tail_lengths(draws))
    inside = 1 - LEVELS[place - 1] - SPACING * (threshold - left) / np.where(right > left, right - left, 1)
    under = 1 - TAIL * np.exp((threshold - draws[:, 0]).clip(max=0) / below)
    over = TAIL * np.exp((draws[:, -1] - threshold).clip(max=0) / above)
    return np.select([count == 0, count == len(LEVELS)], [under, over], inside)


def mixture(members: Sequence[np.ndarray]) -> np.ndarray:
    """The distribution in which each member's is equally likely."""
    return np.quantile(np.hstack(members), LEVELS, axis=1, method="hazen").T
