"""The last value, for every lead."""

import numpy as np

from fluxml.data.cleaning import last_known
from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Examples, Monitor
from fluxml.models.forecast._base import Forecaster


class Persistence(Forecaster):
    baseline = True
    stochastic = False

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        """There is nothing to learn."""

    def value(self, x: ForecastWindows) -> np.ndarray:
        """What is forecast for all leads, as samples × stations × targets."""
        return np.nan_to_num(last_known(x.relative[..., : x.targets]))

    def infer(self, x: ForecastWindows) -> np.ndarray:
        return self.value(x)[:, None] / np.sqrt(np.arange(1, x.output_shape[0] + 1))[:, None, None]
