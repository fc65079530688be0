"""Finding the readings that a forecast must not start from. Each is judged by earlier ones alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from fluxml.pipeline.ranges import excess
from fluxml.settings import Settings

JUMP = 4  # times the largest change seen: a real flood may outgrow every earlier one, but not at once
FALL = 2  # times the steepest relative fall seen, as a logarithm
RARE = 0.001  # this share of the values seen may themselves be faults
BELOW_ZERO = 0.05  # of the highest value: what a sensor's offset may explain
DRY = 0.02  # of the median: a series that came this near to zero may reach it
SHORTEST_STUCK = 6
SILENT_STEPS = 2  # a sensor that has been missing this long counts as silent
GROWTH = 2  # times its highest value: where the range of a growing variable ends
FEW = 200  # a series with fewer values has not shown its extremes


class Seen(NamedTuple):
    """One series of one variable. None stands for no limit."""

    low: float
    high: float
    floor: float | None  # readings below it are impossible
    jump: float | None  # the largest believable change
    fall: float | None  # the smallest believable ratio to the readings before
    stuck: float | None  # this many equal readings come from a stuck sensor
    reports: bool  # it was measured for most of the latest period


class Screen(Settings):
    """What each series of a variable did in the training and validation periods."""

    series: dict[str, Seen]

    @classmethod
    def fit(cls, values: pd.DataFrame, latest: np.ndarray, signed: bool) -> Self:
        """`values` is time × series, and `latest` marks the steps of the validation period."""
        values = values.dropna(axis=1, how="all")
        count = values.count()
        mean = values.mean()
        sd = values.std().fillna(0)
        usual = _usual(values)
        low = values.min()
        high = values.max()
        few = count < FEW
        scores = ((values - mean) / sd.where(sd > 0)).stack()
        low = low.mask(few, np.fmin(low, mean + sd * scores.min()))
        high = high.mask(few, np.fmax(high, mean + sd * scores.max()))
        changes = (values - usual).abs()
        jump = JUMP * np.fmax(changes.max(), np.fmax(high - low, (high - low).median()).where(few))
        unsigned = (values.min().mask(few, values.min(axis=None)) >= 0) & (not signed)
        wet = unsigned & (values.quantile(RARE) > DRY * values.median()) & (count >= FEW)
        positive = values.loc[:, wet].where(values > 0)
        fall = (positive / usual.where(usual > 0)).quantile(RARE).clip(upper=0.7) ** FALL
        table = pd.DataFrame(
            {
                "low": low,
                "high": high,
                "floor": (-BELOW_ZERO * high).where(unsigned),
                "jump": jump.where(jump > 0),
                "fall": fall.where(wet),
                "stuck": (2 * _repeats(values).max()).clip(SHORTEST_STUCK).where(~few),
                "reports": values[latest].notna().mean() >= 0.5,
            }
        )
        rows = table.astype(object).where(table.notna(), None)
        return cls(series={name: Seen(*row) for name, *row in rows.itertuples()})

    def of(self, series: list[str]) -> pd.DataFrame:
        """A row of `Seen` for each series, all NaN for an unknown one."""
        return pd.DataFrame(self.series.values(), list(self.series), Seen._fields, float).reindex(series)

    def suspect(self, values: pd.DataFrame) -> np.ndarray:
        """Which of the values, given as time × series, cannot be believed."""
        seen = self.of(list(values))
        impossible = (values < seen["floor"]) | ((values <= 0) & seen["fall"].notna())
        values = values.mask(impossible)
        usual = _usual(values)
        size = (usual.abs() / np.fmax(seen["high"].abs(), seen["low"].abs())).clip(1)
        sudden = ((values - usual).abs() > size * seen["jump"]) | (values < usual * seen["fall"])
        return (impossible | sudden | (_repeats(values) >= seen["stuck"])).to_numpy()


@dataclass(frozen=True)
class Checks:
    """The screens' findings on readings given as time × series × variables. `span` has no axis of time."""

    suspect: np.ndarray
    silent: np.ndarray  # a sensor that used to report has been missing or suspect for some steps
    excess: np.ndarray
    span: np.ndarray  # of the values seen; NaN for an unknown series
    active: bool  # False for a model that has no screens

    @classmethod
    def of(
        cls, raw: np.ndarray, series: list[str], screens: Sequence[Screen | None], growing: np.ndarray
    ) -> Self:
        """A `growing` variable is expected to leave its range, and is far out only at several times its highest."""
        suspect, silent = np.zeros((2, *raw.shape), dtype=bool)
        beyond = np.zeros(raw.shape)
        span = np.full(raw.shape[1:], np.nan)
        for index, screen in enumerate(screens):
            if screen:
                values = pd.DataFrame(raw[..., index], columns=series)
                seen = screen.of(series)
                suspect[..., index] = screen.suspect(values)
                values = values.mask(suspect[..., index])
                absent = values.isna().rolling(SILENT_STEPS, min_periods=1).min() > 0
                silent[..., index] = absent & (seen["reports"] == 1)
                low = seen["low"].to_numpy()
                high = seen["high"].to_numpy()
                span[:, index] = high - low
                if growing[index]:
                    low = 0 * low  # NaN stays NaN, for an unknown series
                    high = GROWTH * high
                beyond[..., index] = excess(values.to_numpy(), low, high)
        return cls(suspect, silent, beyond, np.where(span > 0, span, np.nan), any(screens))

    def recent_excess(self, steps: int) -> np.ndarray:
        """The largest excess within the last `steps`."""
        return maximum_filter1d(self.excess, steps, axis=0, mode="constant", origin=(steps - 1) // 2)


def _usual(values: pd.DataFrame) -> pd.DataFrame:
    """The median of the three readings before each, which one bad reading among them does not move."""
    return values.rolling(3, min_periods=1).median().shift()


def _repeats(values: pd.DataFrame) -> pd.DataFrame:
    """How many equal readings end at each. Zeros do not count, as dry spells have any length."""
    steps = np.arange(len(values))[:, None]
    same = ((values.diff() == 0) & (values != 0)).to_numpy()
    return pd.DataFrame(
        1 + steps - np.maximum.accumulate(np.where(same, 0, steps)), values.index, values.columns
    )
