"""Ridge regression on current values, lags and trailing means."""

import numpy as np
from sklearn import linear_model

from fluxml.models.base import Examples, Model, Monitor, Positive


class Ridge(Model):
    baseline = True
    stochastic = False
    uses_history = True

    alpha: Positive = 1.0

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        fitted = linear_model.Ridge(self.alpha).fit(*train)
        self.coef_ = fitted.coef_
        self.intercept_ = np.asarray(fitted.intercept_)

    def infer(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coef_ + self.intercept_
