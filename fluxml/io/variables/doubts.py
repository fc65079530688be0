"""Other units that a column's values would fit as well as its variable's own, where nothing states one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fluxml.data.table import DAY
from fluxml.data.units import MG_CO2

ENOUGH_VALUES = 20  # a column with fewer is not checked
A_WINTER = 200  # days; a longer record holds a cold season, which shows its unit
A_YEAR = 300  # days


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
        """The magnitude that 1 % of the values exceed."""
        return float(np.quantile(np.abs(self.values), 0.99))

    def in_steps_of(self, resolution: float) -> bool:
        return bool(
            np.allclose(self.values / resolution, np.round(self.values / resolution), rtol=0, atol=1e-3)
        )


def _temperature(hot: float, sample: Sample) -> list[str]:
    """Read as °C, a cold month in °F or in tenths of a degree swings too far, or has days above `hot`."""
    low, middle, high = np.quantile(sample.values, [0.02, 0.5, 0.98])
    if sample.days > A_WINTER or sample.step > DAY:
        return []
    if sample.step == DAY:
        swings = high - low > 25 and np.abs(np.diff(sample.values)).mean() > 4.5
        heat = high > hot
    else:
        swings = high - low > 36
        heat = middle > hot - 4 or high > hot + 9
    return ["degF", "0.1 degC"] if heat or (middle > 18 and swings) else []


def _wind(sample: Sample) -> list[str]:
    return (
        ["km/h", "mph", "knots", "0.1 m/s"]
        if sample.values.mean() > (7.5 if sample.days > 20 else 10)
        else []
    )


def _rain(sample: Sample) -> list[str]:
    """Read as mm, rain in tenths adds up to too much in a year, and rain in inches or metres to too little."""
    wet = sample.values[sample.values > 0]
    yearly = sample.values.mean() * 365 * DAY / sample.step
    if not len(wet) or sample.step > 31 * DAY:
        return []
    allowance = min(1, max(sample.days, 30) / 90) ** 0.75  # a short record may be a wet spell
    heavy_whole_numbers = sample.step <= DAY and sample.in_steps_of(1) and wet.mean() > 12
    if yearly * allowance > 5500 or heavy_whole_numbers:
        return ["0.1 mm"]
    hundredths = sample.in_steps_of(0.01) and not sample.in_steps_of(0.1)
    if sample.days >= A_YEAR:
        return ["in", "cm", "m"] if yearly < (150 if hundredths else 70) else []
    slight = wet.mean() < (0.8 if sample.step >= DAY else 0.1)
    return ["in", "m"] if len(wet) >= 3 and slight and not sample.in_steps_of(0.1) else []


def _carbon(sample: Sample) -> list[str]:
    if sample.step >= DAY:
        return ["gC m-2 d-1"]
    return [MG_CO2, "gC m-2"] if sample.size < 2.5 else []


def _energy(sample: Sample) -> list[str]:
    if sample.step < DAY:
        return ["MJ m-2", "kW m-2"] if sample.size < 5 and sample.days >= 1 else []
    if sample.size < 36:
        return ["MJ m-2 d-1"]
    return ["J cm-2", "kJ m-2"] if sample.size > 480 else []


_DOUBTS: dict[str, Callable[[Sample], list[str]]] = {
    "TA": partial(_temperature, 34),
    "TMAX": partial(_temperature, 41),
    "TMIN": partial(_temperature, 28),
    "TS": partial(_temperature, 41),
    **dict.fromkeys(["SW_IN", "NETRAD", "LE"], _energy),
    "WS": _wind,
    "P": _rain,
    "NEE": _carbon,
    "CO2": lambda sample: ["mmol m-3"] if sample.size < 100 else [],
}


def other_readings(name: str, sample: Sample) -> list[str]:
    varied = len(sample.values) >= ENOUGH_VALUES and np.ptp(sample.values) > 0
    return _DOUBTS[name](sample) if varied and name in _DOUBTS else []
