"""Ridge regression on past changes across the stations."""

from typing import Any

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Examples, Monitor, NonNegative
from fluxml.models.forecast._base import Forecaster
from fluxml.models.forecast._linear import Linear

ALPHAS = (0.003, 0.03, 0.3)


class Ridge(Forecaster):
    baseline = True
    stochastic = False

    alpha: NonNegative | None = None  # the penalty for each row; None: the best on validation rows

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        self.alpha_ = Linear().best_alpha(train, validation, ALPHAS) if self.alpha is None else self.alpha
        self.coef_ = Linear().fit(*train, self.alpha_)

    def choices(self) -> dict[str, Any]:
        return {"alpha": self.alpha_}

    def infer(self, x: ForecastWindows) -> np.ndarray:
        return Linear().predict(x, self.coef_)
