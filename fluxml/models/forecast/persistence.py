"""The last value, for every lead."""

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Examples, Monitor
from fluxml.models.forecast._base import Forecaster


class Persistence(Forecaster):
    baseline = True
    stochastic = False

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        """There is nothing to learn."""

    def infer(self, x: ForecastWindows) -> np.ndarray:
        return np.zeros((len(x), *x.output_shape))
