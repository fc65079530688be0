"""The u* at which night fluxes stop rising, by change-point regression (after Barr et al. 2013).

Nothing here is decided by a test that passes or fails, so a few values cannot make the estimate leap.
"""

import numpy as np

CLASSES = 4  # of temperature in a season
MIN_CLASS = 100  # records
CANDIDATES = np.linspace(0.03, 0.8, 40)  # quantiles of u*
TAIL = 0.03  # of the fluxes at each end, which are moved inwards
EVIDENT = 10.0  # the F statistic at which a class counts half
EXCESS = 0.05  # how much a class counts whose flux falls as u* grows


def change_points(records: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Two rows with a column a draw: the weighted sum of a season's change points, and the sum of the weights.

    `records` has rows of temperature, u* and NEE. `counts`, draws × records, says how much each counts in a draw.
    """
    classes = min(CLASSES, len(records) // MIN_CLASS)
    parts = np.array_split(np.argsort(records[:, 0], kind="stable"), classes) if classes else []
    return sum((_in_class(records[rows], counts[:, rows]) for rows in parts), np.zeros((2, len(counts))))


def _in_class(records: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fit a slope that ends in a plateau, once the temperature that is left in the class has been taken out."""
    temperature, ustar, nee = records.T
    candidates = np.quantile(ustar, CANDIDATES)
    both = np.column_stack(
        [np.minimum(ustar[:, None], candidates), nee.clip(*np.quantile(nee, [TAIL, 1 - TAIL]))]
    )
    trend = np.column_stack([np.ones(len(nee)), temperature])
    both -= trend @ np.linalg.lstsq(trend, both)[0]
    shares = counts / counts.sum(axis=1, keepdims=True)
    means = shares @ both
    variances = (shares @ both**2 - means**2).clip(1e-12)
    covariances = shares @ (both * both[:, -1:]) - means * means[:, -1:]
    correlations = (covariances / np.sqrt(variances * variances[:, -1:]))[:, :-1]
    best = np.abs(correlations).argmax(axis=1)
    correlation = correlations[np.arange(len(best)), best]
    statistic = len(nee) * correlation**2 / (1 - correlation**2).clip(1e-9)
    weight = statistic**2 / (statistic**2 + EVIDENT**2) * np.where(correlation > 0, 1, EXCESS)
    return np.stack([weight * candidates[best], weight])
