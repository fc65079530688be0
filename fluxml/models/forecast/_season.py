"""A harvest as its region's level, a trend that all regions share, and a response to the weather's anomalies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fluxml.data.cleaning import last_known
from fluxml.data.forecast_windows import ForecastWindows

ALPHA = 0.06  # the linear model's penalty: a few validation years would choose it by their luck
EXTREME = 5  # standard deviations: weather beyond this has no further effect


@dataclass(frozen=True)
class Season:
    """What a window with `weather` says, a row a sample. Means are over the years that have a harvest.

    The target is relative to the mean of those harvests. As the weather is relative to the mean of the same
    years, a drought among them lowers both, and the response to the weather makes up for it.
    """

    years: np.ndarray  # how many there are
    age: np.ndarray  # how long ago they were, on average
    level: np.ndarray  # of each target, among all regions
    normal: np.ndarray  # the mean weather
    anomalies: np.ndarray  # samples × leads × weather; 0, or normal weather, where it is not known
    bends: np.ndarray  # the same for the part of the weather that lies above the mean of all regions
    others: np.ndarray  # the anomaly of each other input's last value
    context: np.ndarray

    @classmethod
    def of(cls, x: ForecastWindows) -> Self:
        seen = np.asarray(x.present[:, :, 0, : x.targets].any(axis=2))
        levels = x.levels[:, :, 0].clip(-EXTREME, EXTREME)
        counted = seen[..., None] & np.isfinite(levels)
        means = np.where(counted, levels, 0).sum(axis=1) / counted.sum(axis=1).clip(1)
        years = seen.sum(axis=1, keepdims=True).clip(1)
        weather = [x.names.index(name) for name in x.weather]
        others = [index for index in range(x.targets, len(x.names)) if index not in weather]
        future = x.future[:, :, 0].clip(-EXTREME, EXTREME)
        above = np.where(counted, levels.clip(0), 0).sum(axis=1) / counted.sum(axis=1).clip(1)
        return cls(
            years,
            seen @ np.arange(seen.shape[1], 0, -1)[:, None] / years,
            means[:, : x.targets],
            means[:, weather],
            np.nan_to_num(future - means[:, None, weather]),
            np.nan_to_num(future.clip(0) - above[:, None, weather]),
            np.nan_to_num(last_known(levels[..., others]) - means[:, others]),
            x.context,
        )

    def features(self) -> np.ndarray:
        parts = [self.years, self.age, self.level, self.normal, self.others, self.context]
        return np.hstack([*parts, self.anomalies.reshape(len(self.years), -1)])

    def design(self) -> np.ndarray:
        """The terms of a linear model. Their sizes set how much one penalty holds each of them back.

        The response differs with the region's level and kind, and the trend a little with its climate. The terms
        over `years` draw the level of a short record towards that of regions with its climate.
        """
        traits = np.hstack([self.level, self.context])
        responses = [self.anomalies, self.bends, self.anomalies[..., None] * traits[:, None, None] / 2]
        return np.hstack(
            [
                self.age,
                self.age * self.context / 4,
                self.age * self.normal / 12,
                2 * np.hstack([traits, self.normal]) / self.years,
                self.others,
                *(response.reshape(len(traits), -1) for response in responses),
            ]
        )


class SeasonFeatures:
    """The `Features` of windows with a season's weather. They have one station, and no gains by level."""

    trend_alpha: float | None = ALPHA  # trees cannot carry a trend on

    def alphas(self, offered: Sequence[float]) -> Sequence[float]:
        return [ALPHA]

    def for_linear(self, x: ForecastWindows, level_gains: bool) -> Iterator[np.ndarray]:
        yield Season.of(x).design()

    def for_trees(self, x: ForecastWindows) -> Iterator[np.ndarray]:
        yield Season.of(x).features()

    def for_networks(self, x: ForecastWindows) -> ForecastWindows:
        """Anomalies and normals are known ahead. Past weather is left out: a network would know the year by it."""
        season = Season.of(x)
        ahead = np.concatenate(np.broadcast_arrays(season.anomalies, season.normal[:, None]), axis=2)
        others = tuple(name for name in x.names[x.targets :] if name not in x.weather)
        return replace(x.select(others), future=ahead[:, :, None])
