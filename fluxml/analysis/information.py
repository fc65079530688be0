"""The maximal information coefficient of Reshef et al. (2011), by their approximate search."""

from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

EXPONENT = 0.6  # grids have at most n ** EXPONENT cells
CLUMPS_A_COLUMN = 15
BAND = 64


def mic(x: ArrayLike, y: ArrayLike) -> float:
    """From 0 for a constant to 1 for a noiseless function. Pairs with a missing value are left out."""
    pairs = np.column_stack([x, y]).astype(float)
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if len(pairs) < 2:
        return float("nan")
    a, b = (np.unique(column, return_inverse=True)[1] for column in pairs.T)
    return min(max(_best_grid(a, b), _best_grid(b, a)), 1.0)


def _equal_shares(sizes: np.ndarray, count: int) -> np.ndarray:
    """The bin of each group of tied points, for up to `count` bins of as equal a size as ties allow."""
    ends = sizes.cumsum()
    starts = (ends - sizes).tolist()
    middles = (ends - sizes / 2).tolist()
    total = int(ends[-1])
    opens = np.zeros(len(sizes), dtype=int)
    first = 0
    for left in range(count, 1, -1):
        first = bisect_left(middles, starts[first] + (total - starts[first]) / left, first + 1)
        if first == len(sizes):
            break
        opens[first] = 1
    return opens.cumsum()


def _best_grid(x: np.ndarray, y: np.ndarray) -> float:
    """The best score over grids with equal rows of y and free columns of x. Both are dense ranks."""
    n = len(x)
    cells = max(n**EXPONENT, 4)
    order = np.argsort(x, kind="stable")
    x_sizes = np.bincount(x)
    y_sizes = np.bincount(y)
    y = y[order]
    x_starts = x_sizes.cumsum() - x_sizes
    n_log_n = np.arange(n + 1) * np.log(np.arange(n + 1).clip(1))
    best = 0.0
    for asked in range(2, int(cells / 2) + 1):
        columns = int(cells / asked)
        row = _equal_shares(y_sizes, asked)[y]
        rows = int(row.max()) + 1
        low, high = np.minimum.reduceat(row, x_starts), np.maximum.reduceat(row, x_starts)
        label = np.where(low == high, low, -1 - np.arange(len(low)))  # a tie across rows stands alone
        clump = np.append(0, np.diff(label) != 0).cumsum().repeat(x_sizes)
        if clump[-1] >= CLUMPS_A_COLUMN * columns:
            clump = _equal_shares(np.bincount(clump), CLUMPS_A_COLUMN * columns)[clump]
        if rows > 1 and clump[-1] > 0:
            counts = np.bincount(row * (clump[-1] + 2) + clump + 1, minlength=rows * (clump[-1] + 2))
            gains = _column_gains(counts.reshape(rows, -1).cumsum(axis=1), columns, n_log_n)
            best = max(best, (gains / (n * np.log(np.minimum(np.arange(2, columns + 1), rows)))).max())
    return float(best)


def _column_gains(running: np.ndarray, columns: int, n_log_n: np.ndarray) -> np.ndarray:
    """n × the highest mutual information with 2 to `columns` columns, by dynamic programming.

    `running[j, t]` counts the points of row j in the first t clumps. `value[l, t]` is the best cut of
    those clumps into l + 1 columns. Clumps are taken in bands, whose costs stay in the cache.
    """
    size = running.shape[1]
    totals = running.sum(axis=0)
    value = np.empty((columns, size))
    for start in range(0, size, BAND):
        stop = min(start + BAND, size)
        spans = totals[start:stop, None] - totals[:stop]
        cost = n_log_n[(running[:, start:stop, None] - running[:, None, :stop]).clip(0)].sum(axis=0)
        cost = np.where(spans >= 0, cost - n_log_n[spans.clip(0)], -np.inf)
        value[0, start:stop] = cost[:, 0]
        for level in range(1, columns):
            value[level, start:stop] = (cost + value[level - 1, :stop]).max(axis=1)
    return value[1:, -1] - value[0, -1]
