"""Ridge regression on the past changes of each station and its neighbours."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Examples
from fluxml.models.forecast._features import features_of

PRIOR_ROWS = 10  # keeps a fit on a few years close to "no change"
REMEMBERED_FITS = 8

_fits: dict[Hashable, np.ndarray] = {}  # the latest: the repeats of all networks have the same linear path


@dataclass(frozen=True)
class Linear:
    """Each of the `rounds` reweights the rows towards least absolute errors.

    With `level_gains`, the latest values also enter multiplied by smooth steps in the station's own
    level, as a full river passes a wave on differently from a low one.
    """

    rounds: int = 0
    level_gains: bool = False

    def _designs(self, x: ForecastWindows) -> Iterator[np.ndarray]:
        return features_of(x).for_linear(x, self.level_gains)

    def fit(self, x: ForecastWindows, y: np.ndarray, alpha: float) -> np.ndarray:
        """Coefficients as stations × features × leads × targets, each output from its own measured rows.

        `alpha` is the penalty for each row.
        """
        key = (self, alpha, x.places, x.names, x.weather, _digest(x, y))
        fitted = _fits.get(key)
        if fitted is None:
            fitted = self._solve(x, y, alpha)
            _fits[key] = fitted
            for stale in list(_fits)[:-REMEMBERED_FITS]:
                _fits.pop(stale, None)
        return fitted.copy()

    def _solve(self, x: ForecastWindows, y: np.ndarray, alpha: float) -> np.ndarray:
        coefficients = []
        for station, design in enumerate(self._designs(x)):
            penalty = (alpha * len(x) + PRIOR_ROWS) * np.eye(design.shape[1])
            fitted = np.zeros((design.shape[1], y.shape[1], y.shape[3]))
            for target in range(y.shape[3]):
                wanted = y[:, :, station, target]
                weights = np.ones(len(x))
                measured = np.isfinite(wanted)
                for _ in range(self.rounds + 1):
                    weighted = design * weights[:, None]
                    gram = weighted.T @ design + penalty
                    moments = weighted.T @ np.nan_to_num(wanted)
                    for lead, rows in enumerate(measured.T):
                        own = gram - weighted[~rows].T @ design[~rows]
                        fitted[:, lead, target] = np.linalg.solve(own, moments[:, lead])
                    errors = np.abs(wanted - design @ fitted[..., target])
                    sizes = np.nansum(errors, axis=1) / measured.sum(axis=1).clip(1)
                    typical = sizes.mean() or 1.0
                    weights = typical / np.maximum(sizes, typical / 2)
            coefficients.append(fitted)
        return np.stack(coefficients)

    def predict(self, x: ForecastWindows, coefficients: np.ndarray) -> np.ndarray:
        stations = [
            np.tensordot(design, own, 1) for design, own in zip(self._designs(x), coefficients, strict=True)
        ]
        return np.stack(stations, axis=2)

    def best_alpha(self, train: Examples, validation: Examples | None, alphas: Sequence[float]) -> float:
        """The penalty with the lowest error on validation rows; without any, the middle one."""
        alphas = features_of(train.x).alphas(alphas)
        if validation is None or len(alphas) == 1:
            return alphas[len(alphas) // 2]
        fits = (self.fit(*train, alpha) for alpha in alphas)
        errors = [np.nanmean(np.abs(self.predict(validation.x, fit) - validation.y)) for fit in fits]
        return alphas[int(np.argmin(errors))]


def _digest(x: ForecastWindows, y: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for values in (x.relative, x.levels, x.present, x.future, x.context, y):
        digest.update(repr(values.shape).encode() + values.tobytes())
    return digest.digest()
