"""Forecasting a harvest as its region's level, a shared trend and a response to the season's weather."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.splits import Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.forecast_training import ForecastTraining
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.panel import Origins
from fluxml.pipeline.ranges import FAR, doubt_of, excess
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Checks
from fluxml.pipeline.task import FittedTask, flag_codes
from fluxml.pipeline.tasks.forecast import Forecast

if TYPE_CHECKING:
    from fluxml.models.base import Model

HISTORY = 20  # the years that make a region's level and its normal weather
NEW_EACH_YEAR = 0.5  # weather is less correlated than this with the year before; a planted area is more
IMPOSSIBLE = 3  # spans beyond the weather of all regions


class Anomalies(Forecast):
    """Models predict each target's change from the mean of its window. The future inputs are a season's weather.

    Its `kind` is `forecast`, as one registered model may have versions of both tasks.
    """

    anomalies: bool = True

    @classmethod
    def fit(
        cls,
        options: TaskOptions,
        table: Table,
        targets: list[str],
        split: Split,
        models: "Sequence[type[Model]]",
    ) -> FittedTask:
        """A study that names this task gets it whatever its data is like."""
        if options.forecast.anomalies is None:
            forecast = options.forecast.model_copy(update={"anomalies": True})
            options = options.model_copy(update={"forecast": forecast})
        elif not options.forecast.anomalies:
            raise InputError("'task: anomalies' contradicts 'forecast.anomalies: false'. Remove one of them.")
        return super().fit(options, table, targets, split, models)

    @classmethod
    def _from_training(cls, training: ForecastTraining) -> Self:
        """Regions share their scales, and no harvest is filled in or taken for an outlier."""
        options = training.options
        weather = training.future_inputs
        kind_part, kinds = training.kinds()
        crops = np.array([name.split("/")[kind_part] if kinds else "" for name in training.table.series])
        return cls(
            **training.common_fields(),
            history=options.history or HISTORY,
            scales={
                name: Scale.shared(values, options.is_signed(name), None if name in weather else crops)
                for name, values in training.values.items()
            },
            screens={name: training.screen(name) for name in training.values if name not in weather},
            fill="none",
            outliers=None,
        )

    def _notes(self) -> list[str]:
        method = "It is the series' mean, a shared trend and a response to the future inputs' anomalies."
        return [*super()._notes(), method]

    def _require_future(self, x: ForecastWindows, table: Table, origin: pd.Timestamp) -> None:
        """None is required: weather that is still missing counts as normal."""

    def _checks(self, raw: np.ndarray, series: list[str]) -> Checks:
        """A region has too few years to show its extremes, so its weather is judged by that of all regions."""
        checks = super()._checks(raw, series)
        for name, index in zip(self.future_inputs, self._future_columns, strict=True):
            scale = self.scales[name]
            mean, sd, *_ = scale.of(series)
            low, high = scale.extremes or (0, 0)
            beyond = excess((raw[..., index] - mean) / sd, low, high)
            checks.suspect[..., index] = beyond > IMPOSSIBLE
            checks.excess[..., index] = np.where(beyond > IMPOSSIBLE, 0, beyond)
        return checks

    def _reference(self, past: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean of the window. The fewer harvests it has, the larger is the expected error."""
        present = np.isfinite(past)
        count = np.where(present.any(axis=1), present.sum(axis=1), np.nan)
        mean = np.nansum(past, axis=1) / count
        return mean[:, None], np.sqrt(1 + 1 / np.fmax(count, 1))

    def _windows(
        self, cube: np.ndarray, origins: Origins, attributes: np.ndarray
    ) -> tuple[ForecastWindows, np.ndarray, np.ndarray]:
        x, base, last = super()._windows(cube, origins, attributes)
        return replace(x, weather=tuple(self.future_inputs)), base, last

    def _states(
        self, x: ForecastWindows, origins: Origins, checks: Checks, known: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Only the season's weather is judged. One earlier harvest, of any year, is history enough."""

        def worst(findings: np.ndarray) -> np.ndarray:
            ahead = origins.windows(findings[..., self._future_columns], 1, self.horizon)
            return np.nan_to_num(ahead).max(axis=3, keepdims=True)

        beyond = worst(checks.excess)
        unknown = np.isnan(x.future).any(axis=3, keepdims=True)
        spans = np.stack([_span(self.scales[name], origins.series) for name in self.targets], axis=-1)
        return {
            "flag": flag_codes(worst(checks.suspect) > 0, unknown, beyond > FAR, np.zeros_like(unknown)),
            "whole": ~unknown,
            "doubt": doubt_of(beyond),
            "margin": np.where(spans > 0, spans, np.nan)[origins.member][:, None],
        }


def are_wanted(training: ForecastTraining) -> bool:
    """What the key `forecast.anomalies` says, or else whether the series are annual with weather known ahead."""
    asked = training.options.forecast.anomalies
    possible = bool(training.future_inputs) and not training.options.is_network
    if asked is None:
        future = (training.values[name] for name in training.future_inputs)
        return possible and training.table.is_annual and _is_weather(future)
    if asked and not possible:
        raise InputError(
            "forecast.anomalies needs weather under 'future_inputs', and series that are no network."
        )
    return asked


@cache
def with_anomalies(task: type[Forecast]) -> type[Forecast]:
    """The task that does for anomalies what `task` does. One from another package keeps its own methods."""
    if task is Forecast:
        return Anomalies
    if issubclass(task, Anomalies):
        return task
    namespace = {"__module__": task.__module__, "__annotations__": {"anomalies": bool}, "anomalies": True}
    return type(f"{task.__name__}Anomalies", (task, Anomalies), namespace)


def _is_weather(inputs: Iterable[pd.DataFrame]) -> bool:
    """Whether most of these inputs, each given as years × series, are new each year."""
    shares = [(frame.diff() ** 2).mean().mean() / (2 * frame.var().mean() + 1e-12) for frame in inputs]
    return bool(pd.Series(shares, dtype=float).median() > 1 - NEW_EACH_YEAR)


def _span(scale: Scale, series: list[str]) -> np.ndarray:
    """The range of all regions' harvests, on the scale of each series."""
    _, sd, *_ = scale.of(series)
    return sd * np.ptp(scale.extremes or (0, 0))
