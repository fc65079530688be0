"""Forecasting the next steps of many series and targets from their past."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.options import Site
from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.forecast_sampling import DEEPEST_FALL, ForecastSampling
from fluxml.pipeline.forecast_training import ForecastTraining
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.task import FittedTask, Task

if TYPE_CHECKING:
    from fluxml.models.base import Model


class Forecast(ForecastSampling):
    """Fixes the horizon, the history and the scales from training rows, and says which forecasts count."""

    kind = family = "forecast"
    defaults = {
        "models": ["lstm", "persistence", "trend", "ridge", "boosting"],
        "baselines": ["persistence", "ridge", "boosting"],
        "objective": "mae",
        "scores": ["mae", "rmse", "nse", "skill", "crps"],
        "analyses": ["leads"],
    }
    skewed_errors = True

    anomalies: bool = False  # tells a saved model of the task `Anomalies` from one of this task

    @classmethod
    def fit(
        cls,
        options: TaskOptions,
        table: Table,
        targets: list[str],
        split: Split,
        models: "Sequence[type[Model]]",
    ) -> FittedTask:
        """A study that asks for anomalies, or whose data calls for them, gets that task instead."""
        from fluxml.pipeline.tasks.anomalies import are_wanted, with_anomalies  # it derives from this class

        training = ForecastTraining.of(options, table, targets, split)
        chosen = with_anomalies(cls) if are_wanted(training) else cls
        task = chosen._from_training(training)
        notes = list(dict.fromkeys([*training.notes, *task._notes()]))
        return FittedTask(task, training.input_sets, notes, training.findings)

    @classmethod
    def from_stored(cls, fields: dict[str, Any]) -> Task:
        from fluxml.pipeline.tasks.anomalies import with_anomalies

        chosen = with_anomalies(cls) if fields.get("anomalies") else cls
        return chosen(**fields)

    @classmethod
    def _from_training(cls, training: ForecastTraining) -> Self:
        options = training.options
        return cls(
            **training.common_fields(),
            history=options.history or training.suggested_history,
            scales={
                name: Scale.fit(values, options.forecast.ratios, options.is_signed(name))
                for name, values in training.values.items()
            },
            screens={name: training.screen(name) for name in training.values},
            fill=options.forecast.fill,
            outliers=options.forecast.outliers,
        )

    def _notes(self) -> list[str]:
        return [f"Each forecast reads the last {self.history} steps and gives the next {self.horizon}."]

    def origin_times(self, table: Table) -> pd.DatetimeIndex:
        """The times that have a target. Rows after the last of them only supply future inputs."""
        has_target = np.isfinite([table.measured(name) for name in self.targets]).any(axis=0)
        has_target &= table.frame["series"].isin(self.series_of(table)).to_numpy()
        if not has_target.any():
            raise InputError(f"{table.name} has no value of {', '.join(self.targets)} to forecast from.")
        return table.time[has_target].unique().sort_values()

    def to_predict(self, table: Table, site: Site, since: pd.Timestamp | None) -> tuple[pd.DataFrame, Any]:
        """The forecast from the last origin, or those from every origin since a time."""
        times = self.origin_times(table)
        if since is None:
            samples = self.samples_at(table, times[-1:])
            self._require_future(samples.x, table, times[-1])
        elif since > times[-1]:
            raise InputError(f"The last origin in {table.name} is {times[-1]}. Choose an earlier date.")
        else:
            samples = self.samples_at(table, times[times >= since])
        return samples.target_rows, samples.x

    def _require_future(self, x: ForecastWindows, table: Table, origin: pd.Timestamp) -> None:
        if self.future_inputs and np.isnan(x.future).all():
            raise InputError(
                f"The model needs {', '.join(self.future_inputs)} for the {self.horizon} steps after "
                f"{origin}. Add those rows to {table.name}, with the targets left empty."
            )

    def roles(self, target_rows: pd.DataFrame, split: Split) -> np.ndarray:
        """A forecast that crosses into a later period is not scored there: the model has seen past its origin.

        Nor is it trained on if it would bring that period's future inputs along.
        """
        roles = split.roles(target_rows["time"], target_rows["series"])
        first = split.roles(target_rows["first_time"], target_rows["series"])
        fair = roles == first
        if self.future_inputs:
            last = split.roles(target_rows["last_time"], target_rows["series"])
            fair &= (first == Role.TEST) | (first == last)
        return np.where(fair, roles, Role.UNUSED)

    def decode(self, target_rows: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        log = np.array([self.scales[name].log for name in self.targets])[target_rows["variable"].cat.codes]
        change = output * target_rows["stride"].to_numpy()
        start = target_rows["start"].to_numpy()
        grown = start * np.exp(np.where(log, change, 0).clip(max=-DEEPEST_FALL))
        return super().decode(target_rows, np.where(log, grown, start + change))
