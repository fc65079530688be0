"""Random ingredients of simulated records."""

import numpy as np
from scipy.signal import lfilter


def red_noise(rng: np.random.Generator, size: int, memory: float) -> np.ndarray:
    """Noise of unit variance that forgets over about `memory` steps."""
    keep = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size))


def outages(rng: np.random.Generator, size: int, count: int, mean_length: float) -> np.ndarray:
    """A mask of `count` runs with lengths spread round `mean_length`."""
    mask = np.zeros(size, dtype=bool)
    for start, length in zip(
        rng.integers(size, size=count), rng.geometric(1 / mean_length, count), strict=True
    ):
        mask[start : start + length] = True
    return mask
