"""Moving a record of any step onto whole days of half-hours, and back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fluxml.tower.pretrained.inputs import STEPS, USUAL_TEMPERATURE, Conditions
from fluxml.tower.weather import FilledWeather


@dataclass(frozen=True)
class Grid:
    """Pairs of a record's row and a half-hour. An hour has two half-hours; shorter steps share one."""

    rows: np.ndarray
    places: np.ndarray
    size: int

    @classmethod
    def of(cls, time: pd.Index, steps_a_day: int) -> Self:
        first = time[0]
        parts = max(1, STEPS // steps_a_day)
        start = (first - first.normalize()) / pd.Timedelta(days=1) * STEPS
        pieces = np.arange(len(time) * parts)
        places = (start + (pieces + 0.5) * STEPS / steps_a_day / parts).astype(int)
        return cls(pieces // parts, places, (places[-1] // STEPS + 1) * STEPS)

    def onto(self, values: np.ndarray) -> np.ndarray:
        return _means(values[self.rows], self.places, self.size)

    def back(self, values: np.ndarray) -> np.ndarray:
        return _means(values[self.places], self.rows, self.rows[-1] + 1)

    def conditions(self, weather: FilledWeather) -> Conditions:
        drivers = weather.drivers.reindex(columns=["SW_IN", "TA"], fill_value=USUAL_TEMPERATURE)
        columns = [self.onto(each) for each in (*drivers.to_numpy().T, weather.guessed.astype(float))]
        return Conditions(*(pd.Series(each).ffill().bfill().to_numpy() for each in columns))


def _means(values: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    known = np.isfinite(values)
    count = np.bincount(groups[known], minlength=size)
    return np.bincount(groups[known], values[known], size) / np.where(count, count, np.nan)
