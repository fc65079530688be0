"""The base of forecasting models."""

from typing import Any, Literal

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Model


class Forecaster(Model):
    """X is `ForecastWindows`; y is samples × leads × stations × targets, NaN where unmeasured, and 0 means no change.

    The task has scaled both already.
    """

    uses_history = True
    learns_gaps = True
    multi_output = True

    scaling: Literal["none"] = "none"

    def view(self, samples: Any) -> ForecastWindows:
        return samples

    def accept_training(self, X: ForecastWindows, y: Any) -> tuple[ForecastWindows, np.ndarray]:
        return X, np.asarray(y, dtype=np.float64)

    def accept(self, X: ForecastWindows) -> ForecastWindows:
        return X

    def encode(self, x: ForecastWindows) -> Any:
        return x
