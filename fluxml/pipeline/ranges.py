"""What a model has seen of each variable, and how far new values lie beyond it."""

from typing import Self

import numpy as np

from fluxml.settings import Settings

FAR = 0.25  # spans of the range: a value further beyond it is flagged
REACH = 1.0  # spans of the range: the furthest that a model is asked to extrapolate


def excess(values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """How many spans of the range each value lies outside it. It is 0 for a missing value."""
    outside = np.nan_to_num(np.maximum(low - values, values - high)).clip(0)
    return outside / np.where(high > low, high - low, np.inf)


def within_reach(
    values: np.ndarray, low: np.ndarray | float, high: np.ndarray | float, spans: float = REACH
) -> np.ndarray:
    margin = np.where(high > low, spans * (high - low), np.inf)
    return values.clip(low - margin, high + margin)


def doubt_of(beyond: np.ndarray) -> np.ndarray:
    """The factor on an interval whose inputs lie this many spans outside their ranges."""
    return np.where(beyond > FAR, 1 + np.log1p(beyond) * 2, 1)


class Range(Settings):
    """The values of an estimate's input or target. `floor` and `ceiling` are what it cannot pass."""

    low: float
    high: float
    floor: float | None = None
    ceiling: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, signed: bool, unit: str) -> Self:
        """What was never negative stays so, unless it is `signed`; a share that never passed 100 % likewise."""
        low = float(np.nan_to_num(np.fmin.reduce(values, initial=np.nan)))
        high = float(np.nan_to_num(np.fmax.reduce(values, initial=np.nan)))
        floor = 0 if low >= 0 and not signed else None
        return cls(low=low, high=high, floor=floor, ceiling=100 if unit == "%" and high <= 100 else None)

    def impossible(self, values: np.ndarray) -> np.ndarray:
        """Readings far below the floor, such as a logger's code."""
        return values < (-np.inf if self.floor is None else self.floor - REACH * (self.high - self.low))

    def limits(self, beyond: np.ndarray) -> dict[str, np.ndarray]:
        """The limits among a target's target rows, for inputs that lie this far outside their ranges."""
        floor = np.full(len(beyond), -np.inf if self.floor is None else self.floor)
        ceiling = np.full(len(beyond), np.inf if self.ceiling is None else self.ceiling)
        margin = (self.high - self.low) * (0.5 + np.where(beyond > FAR, beyond.clip(max=REACH), 0))
        lowest = np.maximum(self.low - margin, floor)
        highest = np.minimum(self.high + margin, ceiling)
        return {"floor": floor, "ceiling": ceiling, "lowest": lowest, "highest": highest}


UNBOUNDED = Range(low=-np.inf, high=np.inf)
