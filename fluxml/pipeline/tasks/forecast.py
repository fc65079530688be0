"""Forecasting the next steps of many series and targets from their past."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fluxml.data.cleaning import interpolated, last_known, without_spikes
from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.network import place_stations
from fluxml.data.options import Site
from fluxml.data.splits import Date, Role, Split
from fluxml.data.table import DAY, Table
from fluxml.errors import InputError
from fluxml.pipeline import seasons
from fluxml.pipeline.forecast_flags import forecast_states
from fluxml.pipeline.inputs import forecasting_inputs
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.panel import MAX_VALUES, Origins, kinds_of, period_frame, side_by_side, time_axis
from fluxml.pipeline.rivers import arrivals_of, described, suggested
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Checks, Screen
from fluxml.pipeline.sites import Attributes
from fluxml.pipeline.task import FLAGS, FittedTask, Samples, Task, calendar_waves, seen_cycles

if TYPE_CHECKING:
    from fluxml.models.base import Model

CALM = 0.25  # the volatility of a window without any change
SEASON_SECONDS = 3 * 365 * DAY  # with fewer years, a network takes one year's flood for the season
DEEPEST_FALL = -5.0  # the log ratio that stands for a fall to zero


class Forecast(Task):
    """Models predict each target's change from its last value, in typical changes × √lead.

    With `places`, a sample is an origin and holds all stations. Without, it is an origin of one
    series, and the series are pooled. Arrays here are samples × steps × stations × variables.
    With `anomalies`, the change is from the window's mean, and the future inputs are a season's weather.
    """

    kind = family = "forecast"
    defaults = {
        "models": ["lstm", "persistence", "trend", "ridge", "boosting"],
        "baselines": ["persistence", "ridge", "boosting"],
        "objective": "mae",
        "scores": ["mae", "rmse", "nse", "skill", "crps"],
        "analyses": ["leads"],
    }
    skewed_errors = True

    horizon: int
    future_inputs: list[str]
    places: dict[str, tuple[int, int]] | None
    kind_part: int
    kinds: list[str]
    scales: dict[str, Scale]
    fill: Literal["none", "linear", "noise"]
    outliers: float | None
    screens: dict[str, Screen] = {}
    attributes: Attributes = Attributes()
    anomalies: bool = False
    fitted_until: Date | None = None  # the last time of the training and validation rows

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

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*self.targets, *self.inputs, *self.future_inputs]))

    def samples(self, table: Table, site: Site) -> Samples:
        return self._samples(table, None)

    def origin_times(self, table: Table) -> pd.DatetimeIndex:
        """The times that have a target. Rows after the last of them only supply future inputs."""
        has_target = np.isfinite([table.measured(name) for name in self.targets]).any(axis=0)
        has_target &= table.frame["series"].isin(self._series(table)).to_numpy()
        if not has_target.any():
            raise InputError(f"{table.name} has no value of {', '.join(self.targets)} to forecast from.")
        return table.time[has_target].unique().sort_values()

    def to_predict(self, table: Table, site: Site, since: pd.Timestamp | None) -> tuple[pd.DataFrame, Any]:
        """The forecast from the last origin, or those from every origin since a time."""
        times = self.origin_times(table)
        if since is not None and since > times[-1]:
            raise InputError(f"The last origin in {table.name} is {times[-1]}. Choose an earlier date.")
        samples = self._samples(table, times[-1:] if since is None else times[times >= since])
        if since is None and self.future_inputs and not self.anomalies and np.isnan(samples.x.future).all():
            raise InputError(
                f"The model needs {', '.join(self.future_inputs)} for the {self.horizon} steps after "
                f"{times[-1]}. Add those rows to {table.name}, with the targets left empty."
            )
        return samples.target_rows, samples.x

    def _samples(self, table: Table, at: pd.DatetimeIndex | None) -> Samples:
        """At these origins, or else at all."""
        series, time = self._series(table), time_axis(table, extra=self.horizon)
        count = len(time if at is None else at)
        each = self.history * len(self.needs) + 8 * self.horizon * len(self.targets)
        if count * len(series) * each > MAX_VALUES:
            raise InputError(
                f"{count:,} steps of {len(series)} series and {len(self.needs)} variables are too many for a "
                f"history of {self.history} and a horizon of {self.horizon}. Shorten those, or use fewer variables."
            )
        raw = side_by_side(table, table.measured, self.needs, time, series)  # gap-filling has looked ahead
        checks = Checks.of(raw, series, [self.screens.get(name) for name in self.needs], self._growing)
        future = [self.needs.index(name) for name in self.future_inputs]
        if self.anomalies:
            seasons.check_weather(checks, raw, series, {i: self.scales[self.needs[i]] for i in future})
        cube = self._transformed(np.where(checks.suspect, np.nan, raw), series)
        known = np.isfinite(cube[: -self.horizon, :, : len(self.targets)])
        origins = self._origins(known, time, series, at)
        if not len(origins.step):
            raise InputError(
                f"{table.name} has no believable value of {', '.join(self.targets)} to forecast from."
            )
        x, base, last = self._windows(cube, origins, self.attributes.of(table, series))
        observed = origins.windows(raw[..., : len(self.targets)], 1, self.horizon)
        if self.anomalies:
            states = seasons.season_states(x, origins, checks, future, [self.scales[k] for k in self.targets])
        else:
            age = origins.step[:, None, None] - known.argmax(axis=0)[origins.member]
            states = forecast_states(x, origins, checks, age[:, None] < self.history - 1, future)
        return Samples(x, *self._targets(x, origins, base, last, observed, states))

    @property
    def _growing(self) -> np.ndarray:
        return np.array([self.scales[name].log for name in self.needs])

    def _transformed(self, raw: np.ndarray, series: list[str]) -> np.ndarray:
        """The targets are never restrained: a flood above all training must be forecast as one."""
        columns = []
        for index, name in enumerate(self.needs):
            values = self.scales[name].transform(raw[..., index])
            columns.append(values if name in self.targets else self.scales[name].restrained(values, series))
        return np.stack(columns, axis=-1)

    def _origins(
        self, known: np.ndarray, time: pd.DatetimeIndex, series: list[str], at: pd.DatetimeIndex | None
    ) -> Origins:
        """Every step that has some target in its window."""
        stations = len(series) if self.places else 1
        any_known = pd.DataFrame(known.reshape(len(known), -1, stations * len(self.targets)).any(axis=2))
        possible = any_known.rolling(self.history, min_periods=1).max().to_numpy() > 0
        step, group = np.nonzero(possible if at is None else possible & time[: len(known)].isin(at)[:, None])
        return Origins(time, series, step, group[:, None] * stations + np.arange(stations))

    def _scales(self, names: list[str], origins: Origins) -> list[np.ndarray]:
        """Whether each variable is in logarithms, then `Scale.of` for each sample, station and variable."""
        facts = np.stack([self.scales[name].of(origins.series) for name in names], axis=-1)
        return [np.array([self.scales[name].log for name in names]), *facts[:, origins.member][:, :, None]]

    def _windows(
        self, cube: np.ndarray, origins: Origins, attributes: np.ndarray
    ) -> tuple[ForecastWindows, np.ndarray, np.ndarray]:
        """Also the value that each target's change is from, and its last one: transformed, but not scaled."""
        log, mean, sd, step, _ = self._scales(self.needs, origins)
        past = origins.windows(cube, 1 - self.history, self.history) / step
        if self.outliers is not None:
            low, high = np.transpose([self.scales[name].quartiles for name in self.needs])
            past = without_spikes(
                past, low - self.outliers * (high - low), high + self.outliers * (high - low)
            )
        present, last = np.isfinite(past), last_known(past)[:, None]
        if self.anomalies:
            count = np.where(present.any(axis=1), present.sum(axis=1), np.nan)
            base, volatility = (np.nansum(past, axis=1) / count)[:, None], np.sqrt(1 + 1 / np.fmax(count, 1))
        else:
            base, volatility = last, _volatility(past)
        if self.fill == "noise":
            noise = _noise(origins.time, origins.series, self.needs)
            past = interpolated(past, origins.windows(noise, 1 - self.history, self.history))
        elif self.fill == "linear":
            past = interpolated(past, None)

        ahead = np.s_[..., [self.needs.index(name) for name in self.future_inputs]]
        future = origins.windows(cube[ahead], 1, self.horizon)
        future = np.where(log[ahead], future / step[ahead] - last[ahead], (future - mean[ahead]) / sd[ahead])
        kind = self._kinds(origins)[:, :1] == np.arange(len(self.kinds))
        told = [
            calendar_waves(origins.time[origins.step], self.cycles),
            kind,
            np.nan_to_num(attributes)[origins.member[:, 0]].clip(-3, 3),
        ]
        used = np.s_[..., : len(self.targets) + len(self.inputs)]
        x = ForecastWindows(
            (past - base)[used].astype(np.float32),
            np.where(log, 0, (past * step - mean) / sd)[used].astype(np.float32),
            present[used],
            volatility[used].astype(np.float32),
            future.astype(np.float32),
            np.hstack(told, dtype=np.float32),
            tuple(self.places.values()) if self.places else ((0, 0),),
            (*self.targets, *self.inputs),
            len(self.targets),
            tuple(self.future_inputs) if self.anomalies else (),
        )
        return x, (base * step)[..., : len(self.targets)], (last * step)[..., : len(self.targets)]

    def _targets(
        self,
        x: ForecastWindows,
        origins: Origins,
        base: np.ndarray,
        last: np.ndarray,
        observed: np.ndarray,
        states: dict[str, np.ndarray],
    ) -> tuple[np.ndarray, pd.DataFrame]:
        """y and its target rows. These add `last`, `start` and `stride` (where y is 0, and its unit), and times."""
        log, _, _, step, floor = self._scales(self.targets, origins)
        lead, variable = np.arange(1, self.horizon + 1)[:, None, None], np.arange(len(self.targets))
        stride = step * np.sqrt(lead)
        start, last = (np.exp(values, where=log, out=values.copy()) for values in (base, last))
        with np.errstate(divide="ignore"):
            y = (
                np.where(log, np.maximum(np.log(observed.clip(0)) - base, DEEPEST_FALL), observed - base)
                / stride
            )
        margin = np.nan_to_num(states.pop("margin"), nan=np.inf)
        columns = {
            "time": origins.times(lead),
            "series": origins.member[:, None, :, None],
            "variable": variable,
            "lead": lead,
            "observed": observed,
            **states,
            "stratum": variable * self.horizon + lead - 1,
            "scale": x.volatility[:, None, :, : x.targets],
            "unit": np.where(log, stride * start, stride),
            "floor": floor,
            "ceiling": np.inf,
            "lowest": np.maximum(np.where(log, start**2 / (np.abs(start) + margin), start - margin), floor),
            "highest": np.maximum(start + margin, floor),
            "part": 0,
            "group": self._kinds(origins)[:, None, :, None],
            "origin": origins.times(0),
            "first_time": origins.times(1),
            "last_time": origins.times(self.horizon),
            "last": last,
            "start": start,
            "stride": stride,
        }
        labels = {
            "series": origins.series,
            "variable": self.targets,
            "flag": FLAGS,
            "stratum": [f"{name}|{number}" for name in self.targets for number in lead.ravel()],
            "part": [""],
            "group": self.kinds,
        }
        target_rows = {name: np.broadcast_to(values, y.shape).ravel() for name, values in columns.items()}
        return y, pd.DataFrame(
            target_rows
            | {key: pd.Categorical.from_codes(target_rows[key], names) for key, names in labels.items()}
        )

    def _series(self, table: Table) -> list[str]:
        if not self.places:
            return table.series
        if not set(self.places) & set(table.series):
            raise InputError(f"{table.name} has none of the model's stations: {', '.join(self.places)}.")
        return list(self.places)

    def _kinds(self, origins: Origins) -> np.ndarray:
        """Each sample's and station's place among `kinds`, or -1."""
        parts = pd.Series(origins.series).str.split("/").str.get(self.kind_part)
        return pd.Index(self.kinds, dtype=object).get_indexer(parts)[origins.member]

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
        return possible and table.step_seconds >= 365 * DAY and seasons.is_weather(future)
    if options.forecast.anomalies and not possible:
        raise InputError(
            "forecast.anomalies needs weather under 'future_inputs', and series that are no network."
        )
    return options.forecast.anomalies


def _volatility(past: np.ndarray) -> np.ndarray:
    """The mean size of recent changes, half at the station itself and half at all stations."""
    sizes = np.abs(np.diff(past, axis=1))
    weights = np.exp(np.linspace(-3, 0, sizes.shape[1]))[:, None, None]
    total, weight = np.nansum(sizes * weights, axis=1), (np.isfinite(sizes) * weights).sum(axis=1)
    own = np.divide(total, weight, out=np.ones_like(total), where=weight > 0)
    return CALM + (1 - CALM) * (own + np.median(own, axis=1, keepdims=True)) / 2


def _noise(time: pd.DatetimeIndex, series: list[str], names: list[str]) -> np.ndarray:
    """Gaussian noise that depends only on the time, the series and the variable, wherever a file begins."""
    times, places, variables = (
        pd.util.hash_array(key)
        for key in (time.as_unit("s").asi8, np.array(series, object), np.array(names, object))
    )
    keys = times[:, None, None] ^ places[:, None] ^ (variables >> np.uint64(1))
    uniform = (pd.util.hash_array(keys.ravel()) >> np.uint64(12)).reshape(keys.shape) / 2**52
    return ndtri(uniform.clip(1e-9, 1 - 1e-9)) * np.sqrt(np.pi) / 2  # whose mean absolute change is one
