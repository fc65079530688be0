"""Other units that a column's values would fit as well as its variable's own, where nothing states one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fluxml.data.table import DAY
from fluxml.data.units import MG_CO2

ENOUGH_VALUES = 20
A_WINTER, A_YEAR = 200, 300  # days


@dataclass(frozen=True)
class Sample:
    """A column's values without its holes, evenly thinned. `count` is how many a series has."""

    values: np.ndarray
    count: float
    step: float

    @property
    def days(self) -> float:
        return self.count * self.step / DAY

    @cached_property
    def size(self) -> float:
        """What few values exceed."""
        return float(np.quantile(np.abs(self.values), 0.99))

    def in_steps_of(self, resolution: float) -> bool:
        return bool(
            np.allclose(self.values / resolution, np.round(self.values / resolution), rtol=0, atol=1e-3)
        )


def _temperature(hot: float, own: Sample) -> list[str]:
    """A cold month in °F, or one near zero in tenths, looks like one that swings too far or has `hot` days."""
    low, middle, high = np.quantile(own.values, [0.02, 0.5, 0.98])
    if own.days > A_WINTER or own.step > DAY:
        return []
    swings = (
        high - low > 25 and np.abs(np.diff(own.values)).mean() > 4.5 if own.step == DAY else high - low > 36
    )
    heat = high > hot if own.step == DAY else middle > hot - 4 or high > hot + 9
    return ["degF", "0.1 degC"] if heat or (middle > 18 and swings) else []


def _wind(own: Sample) -> list[str]:
    return ["km/h", "mph", "knots", "0.1 m/s"] if own.values.mean() > (7.5 if own.days > 20 else 10) else []


def _rain(own: Sample) -> list[str]:
    """A year's rain must be possible, and wet days must bring more than drops."""
    wet, yearly = own.values[own.values > 0], own.values.mean() * 365 * DAY / own.step
    if not len(wet) or own.step > 31 * DAY:
        return []
    if yearly * min(1, max(own.days, 30) / 90) ** 0.75 > 5500 or (
        own.step <= DAY and own.in_steps_of(1) and wet.mean() > 12
    ):
        return ["0.1 mm"]
    hundredths = own.in_steps_of(0.01) and not own.in_steps_of(0.1)
    if own.days >= A_YEAR:
        return ["in", "cm", "m"] if yearly < (150 if hundredths else 70) else []
    slight = wet.mean() < (0.8 if own.step >= DAY else 0.1)
    return ["in", "m"] if len(wet) >= 3 and slight and not own.in_steps_of(0.1) else []


def _carbon(own: Sample) -> list[str]:
    if own.step >= DAY:
        return ["gC m-2 d-1"]
    return [MG_CO2, "gC m-2"] if own.size < 2.5 else []


def _energy(own: Sample) -> list[str]:
    if own.step < DAY:
        return ["MJ m-2", "kW m-2"] if own.size < 5 and own.days >= 1 else []
    return ["MJ m-2 d-1"] if own.size < 36 else ["J cm-2", "kJ m-2"] if own.size > 480 else []


_DOUBTS: dict[str, Callable[[Sample], list[str]]] = {
    **{
        name: partial(_temperature, hot) for name, hot in {"TA": 34, "TMAX": 41, "TMIN": 28, "TS": 41}.items()
    },
    **dict.fromkeys(["SW_IN", "NETRAD", "LE"], _energy),
    "WS": _wind,
    "P": _rain,
    "NEE": _carbon,
    "CO2": lambda own: ["mmol m-3"] if own.size < 100 else [],
}


def other_readings(name: str, sample: Sample) -> list[str]:
    varied = len(sample.values) >= ENOUGH_VALUES and np.ptp(sample.values) > 0
    return _DOUBTS[name](sample) if varied and name in _DOUBTS else []
