"""Forecasting the next steps of many series and targets from their past."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fluxml.data.network import place_stations
from fluxml.data.options import Site
from fluxml.data.splits import Role, Split
from fluxml.data.table import YEAR, Table
from fluxml.errors import InputError
from fluxml.pipeline import seasons
from fluxml.pipeline.forecast_sampling import DEEPEST_FALL, ForecastSampling
from fluxml.pipeline.inputs import forecasting_inputs
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.panel import kinds_of, period_frame
from fluxml.pipeline.rivers import arrivals_of, described, suggested
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Screen
from fluxml.pipeline.sites import Attributes
from fluxml.pipeline.task import FittedTask, seen_cycles

if TYPE_CHECKING:
    from fluxml.models.base import Model

SEASON_SECONDS = 3 * YEAR  # with fewer years, a network takes one year's flood for the season


class Forecast(ForecastSampling):
    """Chooses the horizon, the history and the scales from training rows, and says which forecasts count."""

    kind = family = "forecast"
    defaults = {
        "models": ["lstm", "persistence", "trend", "ridge", "boosting"],
        "baselines": ["persistence", "ridge", "boosting"],
        "objective": "mae",
        "scores": ["mae", "rmse", "nse", "skill", "crps"],
        "analyses": ["leads"],
    }
    skewed_errors = True

    @classmethod
    def fit(
        cls,
        options: TaskOptions,
        table: Table,
        targets: list[str],
        split: Split,
        models: "Sequence[type[Model]]",
    ) -> FittedTask:
        if options.history == 1:
            raise InputError("A forecast works from changes, so 'history' must be at least 2.")
        roles = split.of(table)
        train, validation = roles == Role.TRAIN, roles == Role.VALIDATION
        sets, notes, future = forecasting_inputs(options, table, targets, train)
        inputs = list(dict.fromkeys(name for names in sets.values() for name in names))
        frames = {name: period_frame(table, name, train) for name in [*targets, *inputs]}
        steps, places, findings, travel = len(frames[targets[0]]), None, {}, None
        if options.is_network and len(table.series) > 1:
            findings["arrivals"] = arrivals = arrivals_of(
                table, targets[0], frames[targets[0]], options.layout
            )
            flows_into = arrivals["into"].dropna().to_dict() if options.layout is None else options.layout
            places, travel = place_stations(list(arrivals.index), flows_into), arrivals["steps"].max()
            if options.layout is None:
                notes.append(f"With no 'layout', the lags give this one: {described(flows_into)}.")
        horizon, history = suggested(travel, steps, table.step_seconds)
        future = [name for name in future if name in inputs]
        anomalies = _from_weather(options, table, [frames[name] for name in future])
        screened = [name for name in frames if not (anomalies and name in future)]
        known = {name: period_frame(table, name, train | validation) for name in screened}
        latest = known[targets[0]].index >= table.time[validation].min()
        cycles = seen_cycles(table, train) if options.calendar else []
        kind_part, kinds = (0, []) if places else kinds_of(table.series)
        groups = np.array([name.split("/")[kind_part] if kinds else "" for name in table.series])
        task = cls(
            targets=targets,
            inputs=inputs,
            history=options.history or (seasons.HISTORY if anomalies else history),
            cycles=[
                each for each in cycles if each != "year" or steps * table.step_seconds >= SEASON_SECONDS
            ],
            horizon=options.horizon or horizon,
            future_inputs=future,
            places=places,
            kind_part=kind_part,
            kinds=kinds,
            scales={
                k: Scale.shared(frame, options.is_signed(k), None if k in future else groups)
                if anomalies
                else Scale.fit(frame, options.forecast.ratios, options.is_signed(k))
                for k, frame in frames.items()
            },
            screens={k: Screen.fit(frame, latest, options.is_signed(k)) for k, frame in known.items()},
            attributes=Attributes() if places or options.pooling == "plain" else Attributes.fit(table.sites),
            fill="none" if anomalies else options.forecast.fill,
            outliers=None if anomalies else options.forecast.outliers,
            anomalies=anomalies,
            fitted_until=table.time[train | validation].max(),
        )
        notes.append(f"Each forecast reads the last {task.history} steps and gives the next {task.horizon}.")
        if anomalies:
            notes.append(
                "It is the series' mean, a shared trend and a response to the future inputs' anomalies."
            )
        return FittedTask(task, sets, list(dict.fromkeys(notes)), findings)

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
        if since is not None and since > times[-1]:
            raise InputError(f"The last origin in {table.name} is {times[-1]}. Choose an earlier date.")
        samples = self.samples_at(table, times[-1:] if since is None else times[times >= since])
        if since is None and self.future_inputs and not self.anomalies and np.isnan(samples.x.future).all():
            raise InputError(
                f"The model needs {', '.join(self.future_inputs)} for the {self.horizon} steps after "
                f"{times[-1]}. Add those rows to {table.name}, with the targets left empty."
            )
        return samples.target_rows, samples.x

    def roles(self, target_rows: pd.DataFrame, split: Split) -> np.ndarray:
        """A forecast that crosses into a later period is not scored there: the model has seen past its origin.

        Nor is it trained on if it would bring that period's future inputs along.
        """
        roles, first, last = (
            split.roles(target_rows[k], target_rows["series"]) for k in ("time", "first_time", "last_time")
        )
        fair = roles == first
        if self.future_inputs:
            fair &= (first == Role.TEST) | (first == last)
        return np.where(fair, roles, Role.UNUSED)

    def decode(self, target_rows: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        log = np.array([self.scales[name].log for name in self.targets])[target_rows["variable"].cat.codes]
        change, start = output * target_rows["stride"].to_numpy(), target_rows["start"].to_numpy()
        grown = start * np.exp(np.where(log, change, 0).clip(max=-DEEPEST_FALL))
        return super().decode(target_rows, np.where(log, grown, start + change))


def _from_weather(options: TaskOptions, table: Table, future: list[pd.DataFrame]) -> bool:
    """Whether to forecast `anomalies`, given the training rows of the future inputs."""
    possible = bool(future) and not options.is_network
    if options.forecast.anomalies is None:
        return possible and table.is_annual and seasons.is_weather(future)
    if options.forecast.anomalies and not possible:
        raise InputError(
            "forecast.anomalies needs weather under 'future_inputs', and series that are no network."
        )
    return options.forecast.anomalies
