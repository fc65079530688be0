"""The least-squares line through each window, carried on."""

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.forecast.persistence import Persistence


class Trend(Persistence):
    def infer(self, x: ForecastWindows) -> np.ndarray:
        values = x.relative[..., : x.targets].astype(np.float64)
        known = np.isfinite(values)
        count = known.sum(axis=1, keepdims=True).clip(1)
        steps = np.arange(1 - values.shape[1], 1)[:, None, None] * known
        middle = steps.sum(axis=1, keepdims=True) / count
        mean = np.nansum(values, axis=1, keepdims=True) / count
        offsets = (steps - middle) * known
        spread = (offsets**2).sum(axis=1, keepdims=True).clip(1e-9)
        slope = np.nansum(offsets * values, axis=1, keepdims=True) / spread
        lead = np.arange(1, x.output_shape[0] + 1)[:, None, None]
        return (mean + slope * (lead - middle)) / np.sqrt(lead)
