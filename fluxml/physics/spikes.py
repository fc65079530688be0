"""Spikes in a flux: double differences (Papale et al. 2006), and a test for values beside a gap."""

import numpy as np
import pandas as pd

BLOCK_DAYS = 13
LIMIT = 7.0  # robust standard deviations; the mildest of the usual 4 to 7
MIN_PEERS = 20
SAME_HOUR_DAYS = 7
MIN_SAME_HOUR = 5


def spikiness(flux: np.ndarray, light: np.ndarray, steps_a_day: int) -> np.ndarray:
    """How far each value stands out, in robust standard deviations of its block, day and night apart.

    A value between two others is judged by its double difference. A good value next to a spike has a large
    one too, so only the smaller of its two steps counts. Every value must also stand out from those at the
    same hour of the days around, which is the only test of one that has no neighbour.
    """
    block = 2 * (np.arange(len(flux)) // (BLOCK_DAYS * steps_a_day)) + light
    rise = np.diff(flux, prepend=np.nan)
    fall = -np.diff(flux, append=np.nan)
    least = np.where(rise * fall < 0, 0, np.fmin(np.abs(rise), np.abs(fall)))
    sudden = 2 * least / _spread(rise + fall, block)
    unusual = flux - _at_the_hour(flux, steps_a_day)
    unusual = np.abs(unusual) / _spread(unusual, block)
    return np.where(np.isfinite(rise + fall), np.fmin(sudden, 2 * unusual), _alone(sudden, unusual))


def _alone(sudden: np.ndarray, unusual: np.ndarray) -> np.ndarray:
    return np.minimum(np.nan_to_num(sudden, nan=np.inf), unusual)


def _spread(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    groups = pd.Series(values).groupby(block)
    spread = (values - groups.transform("median")).abs().groupby(block).transform("median") / 0.6745
    return spread.where((groups.transform("count") >= MIN_PEERS) & (spread > 0)).to_numpy()


def _at_the_hour(flux: np.ndarray, steps_a_day: int) -> np.ndarray:
    """The median of the same two hours in the days around."""
    width = steps_a_day // 12
    days = np.pad(flux, (0, -len(flux) % steps_a_day), constant_values=np.nan).reshape(-1, 12, width)
    columns = pd.DataFrame(days.transpose(0, 2, 1).reshape(-1, 12))
    medians = columns.rolling((2 * SAME_HOUR_DAYS + 1) * width, MIN_SAME_HOUR, center=True).median()
    return medians.to_numpy().reshape(-1, width, 12).transpose(0, 2, 1).ravel()[: len(flux)]


def is_spike(flux: np.ndarray, light: np.ndarray, steps_a_day: int) -> np.ndarray:
    """`light` tells day from night."""
    return spikiness(flux, light, steps_a_day) > LIMIT
