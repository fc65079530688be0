"""How much a fitted model leans on each input."""

from collections.abc import Callable

import numpy as np

SHUFFLES = 3


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, y: np.ndarray, seed: int
) -> np.ndarray:
    """The fall in R² when each column is shuffled, as shuffles × columns. Use held-out rows."""
    rng = np.random.default_rng(seed)
    error = np.mean((predict(x) - y) ** 2)
    rises = np.empty((SHUFFLES, x.shape[1]))
    for shuffle, column in np.ndindex(rises.shape):
        shuffled = x.copy()
        shuffled[:, column] = rng.permutation(x[:, column])
        rises[shuffle, column] = np.mean((predict(shuffled) - y) ** 2) - error
    return rises / (y.var() or 1)
