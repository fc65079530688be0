"""The samples of a forecast: what is known at each origin."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

_BY_VARIABLE = ("relative", "levels", "present", "volatility")


@dataclass(frozen=True)
class ForecastWindows:
    """Scaled windows that end at their origins. The variables are `names`, the targets first.

    relative    samples × history × stations × variables: each value minus the window's last, in
                typical changes; NaN where it is unknown
    levels      the same shape: standardised values, or 0 for a variable that grows
    present     the same shape: whether the value was in the file, and not filled or rejected
    volatility  samples × stations × variables: recent changes against typical ones
    future      samples × horizon × stations × the inputs known ahead
    context     samples × the season and the kind of series
    places      each station's row and column
    weather     the names of the inputs known ahead, if they are a season's weather. Then `relative` and
                the models' output are relative to the window's mean, not to its last value
    """

    relative: np.ndarray
    levels: np.ndarray
    present: np.ndarray
    volatility: np.ndarray
    future: np.ndarray
    context: np.ndarray
    places: tuple[tuple[int, int], ...]
    names: tuple[str, ...]
    targets: int
    weather: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.relative)

    def __getitem__(self, samples: np.ndarray | slice) -> Self:
        return replace(
            self, **{name: getattr(self, name)[samples] for name in (*_BY_VARIABLE, "future", "context")}
        )

    def select(self, names: tuple[str, ...]) -> Self:
        kept = (*self.names[: self.targets], *names)
        if kept == self.names:
            return self
        columns = [self.names.index(name) for name in kept]
        return replace(self, names=kept, **{name: getattr(self, name)[..., columns] for name in _BY_VARIABLE})

    @property
    def output_shape(self) -> tuple[int, int, int]:
        """Leads, stations and targets."""
        return self.future.shape[1], len(self.places), self.targets

    def changes(self, stations: list[int] | slice = slice(None)) -> np.ndarray:
        """The step into each value but the first."""
        return np.diff(self.relative[:, :, stations], axis=1)

    def flat(self, stations: list[int], *parts: np.ndarray) -> np.ndarray:
        """A row a sample: `parts`, then these stations' last levels and future inputs, and the context."""
        blocks = [*parts, self.levels[:, -1, stations], self.future[:, :, stations], self.context]
        return np.hstack([block.reshape(len(self), -1) for block in blocks])
