"""The small model of a site's own residuals: what the network gets wrong there."""

import numpy as np
from sklearn.linear_model import Ridge

from fluxml.models.base import Examples, Monitor, Positive
from fluxml.models.estimate.boosting import Boosting

FLUX_COLUMNS = 20  # the last ones, which come from the flux around the gap


def residual_columns(
    nearby: np.ndarray, guess: np.ndarray, fill: np.ndarray, doubt: np.ndarray, light: np.ndarray
) -> np.ndarray:
    """What follows the `nearby` columns of `flux_features`. The last two are the depth in the gap, and the light."""
    depth = np.minimum(nearby[:, 3], nearby[:, 7]) / 6 + 0.1
    return np.column_stack([fill, guess - fill, doubt, depth, np.tanh(light.clip(0) / 200)])


class Residual(Boosting):
    """A ridge regression, and trees on what it leaves.

    Near measured values the network already knows what the other drivers would tell, so their weight in the
    regression grows with the depth in the gap. It differs by day and by night.
    """

    alpha: Positive = 1000.0

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        terms = self._terms(train.x)
        line = Ridge(self.alpha).fit(terms, train.y)
        self.coef_ = line.coef_
        self.intercept_ = np.asarray(line.intercept_)
        super().learn(Examples(train.x, train.y - line.predict(terms)), None, None)

    def infer(self, x: np.ndarray) -> np.ndarray:
        return self._terms(x) @ self.coef_ + self.intercept_ + super().infer(x)

    def _terms(self, x: np.ndarray) -> np.ndarray:
        depth, light = np.hsplit(x[:, -2:] * self.x_scale_[-2:] + self.x_centre_[-2:], 2)
        return np.hstack([x * depth, x * depth * light, x[:, -FLUX_COLUMNS:]])
