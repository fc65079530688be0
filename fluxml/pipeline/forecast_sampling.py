"""From a table to a forecast's windows and target rows."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fluxml.data.cleaning import interpolated, last_known, without_spikes
from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.forecast_flags import forecast_states
from fluxml.pipeline.panel import MAX_VALUES, Origins, side_by_side, time_axis
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Checks, Screen
from fluxml.pipeline.sites import Attributes
from fluxml.pipeline.target_rows import FLAGS, target_rows_of
from fluxml.pipeline.task import Samples, Task, calendar_waves, labelled

CALM = 0.25  # the volatility of a window without any change
DEEPEST_FALL = -5.0  # the log ratio that stands for a fall to zero


class ForecastSampling(Task):
    """Models predict each target's change from its last value, in typical changes × √lead.

    With `places`, a sample is an origin and holds all stations. Without, it is an origin of one
    series, and the series are pooled. Arrays here are samples × steps × stations × variables.
    """

    kind_part: int
    kinds: list[str]
    scales: dict[str, Scale]
    fill: Literal["none", "linear", "noise"]
    outliers: float | None
    screens: dict[str, Screen] = {}
    attributes: Attributes = Attributes()

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*self.targets, *self.inputs, *self.future_inputs]))

    def samples(self, table: Table, site: Site) -> Samples:
        return self.samples_at(table, None)

    def samples_at(self, table: Table, at: pd.DatetimeIndex | None) -> Samples:
        """At these origins, or else at all."""
        series = self.series_of(table)
        time = time_axis(table, extra=self.horizon)
        count = len(time if at is None else at)
        each = self.history * len(self.needs) + 8 * self.horizon * len(self.targets)
        if count * len(series) * each > MAX_VALUES:
            raise InputError(
                f"{count:,} steps of {len(series)} series and {len(self.needs)} variables are too many for a "
                f"history of {self.history} and a horizon of {self.horizon}. Shorten those, or use fewer variables."
            )
        # Only measured values are read, as whoever filled a gap has seen the values after it.
        raw = side_by_side(table, table.measured, self.needs, time, series)
        checks = self._checks(raw, series)
        cube = self._transformed(np.where(checks.suspect, np.nan, raw), series)
        known = np.isfinite(cube[: -self.horizon, :, : len(self.targets)])
        origins = self._origins(known, time, series, at)
        if not len(origins.step):
            raise InputError(
                f"{table.name} has no believable value of {', '.join(self.targets)} to forecast from."
            )
        x, base, last = self._windows(cube, origins, self.attributes.of(table, series))
        observed = origins.windows(raw[..., : len(self.targets)], 1, self.horizon)
        states = self._states(x, origins, checks, known)
        y, target_rows = self._targets(x, origins, base, last, observed, states)
        return Samples(x, y, target_rows)

    @property
    def _future_columns(self) -> list[int]:
        """The places of the future inputs among the variables of `needs`."""
        return [self.needs.index(name) for name in self.future_inputs]

    def _checks(self, raw: np.ndarray, series: list[str]) -> Checks:
        screens = [self.screens.get(name) for name in self.needs]
        growing = np.array([self.scales[name].log for name in self.needs])
        return Checks.of(raw, series, screens, growing)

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
        present = np.isfinite(past)
        last = last_known(past)[:, None]
        base, volatility = self._reference(past, last)
        if self.fill == "noise":
            noise = _noise(origins.time, origins.series, self.needs)
            past = interpolated(past, origins.windows(noise, 1 - self.history, self.history))
        elif self.fill == "linear":
            past = interpolated(past, None)

        ahead = np.s_[..., self._future_columns]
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
        )
        return x, (base * step)[..., : len(self.targets)], (last * step)[..., : len(self.targets)]

    def _reference(self, past: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The value that a change is measured from, and the expected size of the error in typical changes."""
        return last, _volatility(past)

    def _states(
        self, x: ForecastWindows, origins: Origins, checks: Checks, known: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each forecast's `flag`, `whole` and `doubt`, and the `margin` by which it may leave its start.

        `known` marks the targets' believable values, as time × series × targets.
        """
        age = origins.step[:, None, None] - known.argmax(axis=0)[origins.member]
        short = age[:, None] < self.history - 1
        return forecast_states(x, origins, checks, short, self._future_columns)

    def _targets(
        self,
        x: ForecastWindows,
        origins: Origins,
        base: np.ndarray,
        last: np.ndarray,
        observed: np.ndarray,
        states: dict[str, np.ndarray],
    ) -> tuple[np.ndarray, pd.DataFrame]:
        """y and its target rows."""
        log, _, _, step, floor = self._scales(self.targets, origins)
        lead = np.arange(1, self.horizon + 1)[:, None, None]
        variable = np.arange(len(self.targets))
        stride = step * np.sqrt(lead)
        start = np.exp(base, where=log, out=base.copy())
        last = np.exp(last, where=log, out=last.copy())
        with np.errstate(divide="ignore"):
            log_ratio = np.maximum(np.log(observed.clip(0)) - base, DEEPEST_FALL)
        y = np.where(log, log_ratio, observed - base) / stride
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
            "lowest": np.maximum(np.where(log, start**2 / (np.abs(start) + margin), start - margin), floor),
            "highest": np.maximum(start + margin, floor),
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
            "group": self.kinds,
        }
        flat: dict[str, Any] = {
            name: np.broadcast_to(values, y.shape).ravel() for name, values in columns.items()
        }
        for name, known in labels.items():
            flat[name] = labelled(flat[name], known)
        return y, target_rows_of(flat)

    def series_of(self, table: Table) -> list[str]:
        if not self.places:
            return table.series
        if not set(self.places) & set(table.series):
            raise InputError(f"{table.name} has none of the model's stations: {', '.join(self.places)}.")
        return list(self.places)

    def _kinds(self, origins: Origins) -> np.ndarray:
        """Each sample's and station's place among `kinds`, or -1."""
        parts = pd.Series(origins.series).str.split("/").str.get(self.kind_part)
        return pd.Index(self.kinds, dtype=object).get_indexer(parts)[origins.member]


def _volatility(past: np.ndarray) -> np.ndarray:
    """The mean size of recent changes, half at the station itself and half at all stations."""
    sizes = np.abs(np.diff(past, axis=1))
    weights = np.exp(np.linspace(-3, 0, sizes.shape[1]))[:, None, None]
    total = np.nansum(sizes * weights, axis=1)
    weight = (np.isfinite(sizes) * weights).sum(axis=1)
    own = np.divide(total, weight, out=np.ones_like(total), where=weight > 0)
    return CALM + (1 - CALM) * (own + np.median(own, axis=1, keepdims=True)) / 2


def _noise(time: pd.DatetimeIndex, series: list[str], names: list[str]) -> np.ndarray:
    """Gaussian noise that depends only on the time, the series and the variable, wherever a file begins."""
    times = pd.util.hash_array(time.as_unit("s").asi8)
    places = pd.util.hash_array(np.array(series, object))
    variables = pd.util.hash_array(np.array(names, object))
    keys = times[:, None, None] ^ places[:, None] ^ (variables >> np.uint64(1))
    uniform = (pd.util.hash_array(keys.ravel()) >> np.uint64(12)).reshape(keys.shape) / 2**52
    return ndtri(uniform.clip(1e-9, 1 - 1e-9)) * np.sqrt(np.pi) / 2  # whose mean absolute change is one
