"""What the linear model, the trees and the networks read in a forecast's windows."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.network import neighbourhoods
from fluxml.models.forecast._season import SeasonFeatures

HIGH_LEVEL = 1.5  # standard deviations above the mean
RECENT_CHANGES = 6
SPANS = (2, 4, 8, 12, 16, 24, 48)


class Features(Protocol):
    trend_alpha: float | None  # the penalty of a linear model that the trees correct; None: they stand alone

    def alphas(self, offered: Sequence[float]) -> Sequence[float]:
        """The penalties among which validation rows may choose."""

    def for_linear(self, x: ForecastWindows, level_gains: bool) -> Iterator[np.ndarray]:
        """A design matrix for each station."""

    def for_trees(self, x: ForecastWindows) -> Iterator[np.ndarray]:
        """A matrix of features for each station."""

    def for_networks(self, x: ForecastWindows) -> ForecastWindows:
        """The windows that a network is shown."""


class ChangeFeatures:
    """The past changes of each station and its neighbours."""

    trend_alpha: float | None = None

    def alphas(self, offered: Sequence[float]) -> Sequence[float]:
        return offered

    def for_linear(self, x: ForecastWindows, level_gains: bool) -> Iterator[np.ndarray]:
        for near in neighbourhoods(x.places):
            changes = x.changes(near)
            blocks = [x.flat(near, changes, np.ones(len(x)))]
            if level_gains:
                latest = np.concatenate([changes[:, -2:], x.levels[:, -1:, near]], axis=1).reshape(len(x), -1)
                level = x.levels[:, -1, near[0], :1]
                blocks += [latest * np.tanh(level), latest * (1 + np.tanh(level - HIGH_LEVEL))]
            yield np.nan_to_num(np.hstack(blocks))

    def for_trees(self, x: ForecastWindows) -> Iterator[np.ndarray]:
        earlier = [-1 - span for span in SPANS if span < x.relative.shape[1]]
        for near in neighbourhoods(x.places):
            yield x.flat(near, x.changes(near)[:, -RECENT_CHANGES:], x.relative[:, :, near][:, earlier])

    def for_networks(self, x: ForecastWindows) -> ForecastWindows:
        return x


def features_of(x: ForecastWindows) -> Features:
    return SeasonFeatures() if x.weather else ChangeFeatures()
