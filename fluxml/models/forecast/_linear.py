"""Ridge regression on the past changes of each station and its neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np

from fluxml.data.network import neighbourhoods
from fluxml.data.pasts import Pasts
from fluxml.models.base import Examples

PRIOR_ROWS = 10  # keeps a fit on a few years close to "no change"


def _designs(x: Pasts) -> Iterator[np.ndarray]:
    for near in neighbourhoods(x.places):
        yield np.nan_to_num(x.flat(near, x.changes(near), np.ones(len(x))))


def fit_linear(x: Pasts, y: np.ndarray, alpha: float, rounds: int = 0) -> np.ndarray:
    """Coefficients as stations × features × leads × targets, each output from its own measured rows.

    `alpha` is the penalty for each row. Each of the `rounds` reweights the rows towards least
    absolute errors.
    """
    coefficients = []
    for station, design in enumerate(_designs(x)):
        penalty = (alpha * len(x) + PRIOR_ROWS) * np.eye(design.shape[1])
        fitted = np.zeros((design.shape[1], y.shape[1], y.shape[3]))
        for target in range(y.shape[3]):
            wanted, weights = y[:, :, station, target], np.ones(len(x))
            measured = np.isfinite(wanted)
            for _ in range(rounds + 1):
                weighted = design * weights[:, None]
                gram, moments = weighted.T @ design + penalty, weighted.T @ np.nan_to_num(wanted)
                for lead, rows in enumerate(measured.T):
                    own = gram - weighted[~rows].T @ design[~rows]
                    fitted[:, lead, target] = np.linalg.solve(own, moments[:, lead])
                sizes = np.nansum(np.abs(wanted - design @ fitted[..., target]), axis=1) / measured.sum(
                    axis=1
                ).clip(1)
                typical = sizes.mean() or 1.0
                weights = typical / np.maximum(sizes, typical / 2)
        coefficients.append(fitted)
    return np.stack(coefficients)


def predict_linear(x: Pasts, coefficients: np.ndarray) -> np.ndarray:
    stations = [np.tensordot(design, own, 1) for design, own in zip(_designs(x), coefficients, strict=True)]
    return np.stack(stations, axis=2)


def best_alpha(
    train: Examples, validation: Examples | None, alphas: Sequence[float], rounds: int = 0
) -> float:
    """The penalty with the lowest error on validation rows; without any, the middle one."""
    if validation is None:
        return alphas[len(alphas) // 2]
    fits = (fit_linear(*train, alpha, rounds) for alpha in alphas)
    return alphas[
        np.argmin([np.nanmean(np.abs(predict_linear(validation.x, fit) - validation.y)) for fit in fits])
    ]
