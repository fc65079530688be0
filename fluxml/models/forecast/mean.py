"""The mean of the values measured in each window."""

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.forecast.persistence import Persistence


class Mean(Persistence):
    def value(self, x: ForecastWindows) -> np.ndarray:
        values = x.relative[..., : x.targets]
        present = x.present[..., : x.targets]
        return np.where(present, values, 0).sum(axis=1) / present.sum(axis=1).clip(1)
