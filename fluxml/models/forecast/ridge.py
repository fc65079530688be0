"""Ridge regression on past changes across the stations."""

from typing import Any

import numpy as np

from fluxml.data.pasts import Pasts
from fluxml.models.base import Examples, Monitor, NonNegative
from fluxml.models.forecast._base import Forecaster
from fluxml.models.forecast._linear import fit_linear, predict_linear

ALPHAS = (0.003, 0.03, 0.3)


class Ridge(Forecaster):
    baseline = True
    stochastic = False

    alpha: NonNegative | None = None  # the penalty for each row; None: the best on validation rows

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        alphas = [self.alpha] if self.alpha is not None else ALPHAS if validation else [ALPHAS[1]]
        fits = {alpha: fit_linear(*train, alpha) for alpha in alphas}

        def error(alpha: float) -> float:
            return (
                np.nanmean(np.abs(predict_linear(validation.x, fits[alpha]) - validation.y))
                if validation
                else 0
            )

        self.alpha_ = min(fits, key=error)
        self.coef_ = fits[self.alpha_]

    def choices(self) -> dict[str, Any]:
        return {"alpha": self.alpha_}

    def infer(self, x: Pasts) -> np.ndarray:
        return predict_linear(x, self.coef_)
