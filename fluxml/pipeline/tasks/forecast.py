"""Forecasting the next steps of many series and targets from their past."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from fluxml.data.cleaning import interpolated, last_known, without_spikes
from fluxml.data.options import Site
from fluxml.data.pasts import Pasts
from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.panel import MAX_VALUES, side_by_side, time_axis
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.task import FLAGS, Samples, Task, calendar_waves

CALM = 0.25  # the volatility of a window without any change
DEEPEST_FALL = -5.0  # the log ratio that stands for a fall to zero


class Forecast(Task):
    """Models predict each target's change from its last value, in typical changes × √lead.

    With `places`, a sample is an origin and holds all stations. Without, it is an origin of one
    series, and the series are pooled. Arrays here are samples × steps × stations × variables.
    """

    kind = "forecast"
    skewed_errors = True

    horizon: int
    future_inputs: list[str]
    places: dict[str, tuple[int, int]] | None
    kind_part: int
    kinds: list[str]
    scales: dict[str, Scale]
    fill: Literal["none", "linear", "noise"]
    outliers: float | None

    @property
    def needs(self) -> list[str]:
        return list(dict.fromkeys([*self.targets, *self.inputs, *self.future_inputs]))

    def samples(self, table: Table, site: Site) -> Samples:
        names, series = [*self.targets, *self.inputs], self._series(table)
        time = time_axis(table, extra=self.horizon)
        stations, steps = len(series) if self.places else 1, len(time) - self.horizon
        if (
            steps * len(series) * (self.history * len(names) + 8 * self.horizon * len(self.targets))
            > MAX_VALUES
        ):
            raise InputError(
                f"{steps:,} steps of {len(series)} series and {len(names)} variables are too many for a history of "
                f"{self.history} and a horizon of {self.horizon}. Shorten those, or use fewer variables."
            )
        raw = side_by_side(table, table.values, self.needs, time, series)
        cube = np.stack(
            [self.scales[name].transform(raw[..., i]) for i, name in enumerate(self.needs)], axis=-1
        )
        known = np.isfinite(cube[:steps, :, : len(self.targets)]).reshape(
            steps, -1, stations * len(self.targets)
        )
        origin, group = np.nonzero(
            pd.DataFrame(known.any(axis=2)).rolling(self.history, min_periods=1).max().to_numpy()
        )
        member = group[:, None] * stations + np.arange(stations)  # samples × stations: which series

        def windows(values: np.ndarray, first: int, length: int) -> np.ndarray:
            padded = np.concatenate([np.full((self.history, *values.shape[1:]), np.nan), values])
            view = sliding_window_view(padded, length, axis=0)
            return np.moveaxis(view[origin[:, None] + self.history + first, member], -1, 1)

        facts = np.stack([self.scales[name].of(series) for name in self.needs], axis=-1)
        mean, sd, step, floor = facts[:, member][:, :, None]
        log = np.array([self.scales[name].log for name in self.needs])
        past = windows(cube, 1 - self.history, self.history) / step
        if self.outliers is not None:
            low, high = np.transpose([self.scales[name].quartiles for name in self.needs])
            past = without_spikes(
                past, low - self.outliers * (high - low), high + self.outliers * (high - low)
            )
        present, last = np.isfinite(past), last_known(past)[:, None]
        volatility = _volatility(past)
        if self.fill != "none":
            noise = (
                windows(_noise(time, series, self.needs), 1 - self.history, self.history)
                if self.fill == "noise"
                else None
            )
            past = interpolated(past, noise)

        ahead = [self.needs.index(name) for name in self.future_inputs]
        future = windows(cube[..., ahead], 1, self.horizon)
        future = np.where(
            log[ahead],
            future / step[..., ahead] - last[..., ahead],
            (future - mean[..., ahead]) / sd[..., ahead],
        )
        kind = np.array([self._kind(name) for name in series])
        context = [
            calendar_waves(time[origin], self.cycles),
            kind[member[:, :1]] == np.arange(len(self.kinds)),
        ]
        used = np.s_[..., : len(names)]
        x = Pasts(
            (past - last)[used].astype(np.float32),
            np.where(log, 0, (past * step - mean) / sd)[used].astype(np.float32),
            present[used],
            volatility[used].astype(np.float32),
            future.astype(np.float32),
            np.hstack(context, dtype=np.float32),
            tuple(self.places.values()) if self.places else ((0, 0),),
            tuple(names),
            len(self.targets),
        )

        out = np.s_[..., : len(self.targets)]
        observed = windows(side_by_side(table, table.measured, self.targets, time, series), 1, self.horizon)
        lead = np.arange(1, self.horizon + 1)[:, None, None]
        base, stride = (last * step)[out], step[out] * np.sqrt(lead)
        with np.errstate(divide="ignore", invalid="ignore"):
            y = (
                np.where(log[out], np.maximum(np.log(observed.clip(0)) - base, DEEPEST_FALL), observed - base)
                / stride
            )
        began = np.isfinite(cube[out]).argmax(axis=0)[member]
        short = (origin[:, None, None] - began < self.history - 1)[:, None]
        unknown = ~present[:, -1:][out] | np.isnan(future).any(axis=3, keepdims=True)
        variable, at = np.arange(len(self.targets)), origin[:, None, None, None]
        latest = np.exp(base, where=log[out], out=base.copy())
        columns = {
            "time": time.to_numpy()[at + lead],
            "series": member[:, None, :, None],
            "variable": variable,
            "lead": lead,
            "observed": observed,
            "flag": np.select([unknown, short], [1, 2]),
            "stratum": variable * self.horizon + lead - 1,
            "scale": volatility[:, None][out],
            "unit": np.where(log[out], stride * latest, stride),
            "floor": floor[out],
            "part": 0,
            "group": kind[member][:, None, :, None],
            "first_time": time.to_numpy()[at + 1],
            "last_time": time.to_numpy()[at + self.horizon],
            "last": latest,
            "stride": stride,
        }
        cells = {name: np.broadcast_to(values, y.shape).ravel() for name, values in columns.items()}
        strata = [f"{name}|{number}" for name in self.targets for number in lead.ravel()]
        labels = {
            "series": series,
            "variable": self.targets,
            "flag": FLAGS,
            "stratum": strata,
            "part": [""],
            "group": self.kinds,
        }
        return Samples(
            x, y, pd.DataFrame(cells | {k: pd.Categorical.from_codes(cells[k], v) for k, v in labels.items()})
        )

    def _series(self, table: Table) -> list[str]:
        if not self.places:
            return table.series
        if not set(self.places) & set(table.series):
            raise InputError(f"{table.name} has none of the model's stations: {', '.join(self.places)}.")
        return list(self.places)

    def _kind(self, series: str) -> int:
        part = series.split("/")[self.kind_part :][:1]
        return self.kinds.index(part[0]) if part and part[0] in self.kinds else -1

    def roles(self, cells: pd.DataFrame, split: Split) -> np.ndarray:
        """A forecast that crosses into a later period is not scored there: the model has seen past its origin.

        Nor is it trained on if it would bring that period's future inputs along.
        """
        roles, first = split.roles(cells["time"]), split.roles(cells["first_time"])
        fair = roles == first
        if self.future_inputs:
            fair &= (first == Role.TEST) | (first == split.roles(cells["last_time"]))
        return np.where(fair, roles, Role.UNUSED)

    def decode(self, cells: pd.DataFrame, output: np.ndarray) -> np.ndarray:
        log = np.array([self.scales[name].log for name in self.targets])[cells["variable"].cat.codes]
        change, last = output * cells["stride"].to_numpy(), cells["last"].to_numpy()
        return np.maximum(
            np.where(log, last * np.exp(np.where(log, change, 0)), last + change), cells["floor"].to_numpy()
        )

    def wanted(self, table: Table, samples: Samples) -> np.ndarray:
        """The origin is the last time with a target; later rows only supply future inputs."""
        has_target = np.isfinite(table.matrix(self.targets)).any(axis=1)
        if not has_target.any():
            raise InputError(f"{table.name} has no value of {', '.join(self.targets)} to forecast from.")
        first_times = samples.cells["first_time"].to_numpy().reshape(len(samples.y), -1)[:, 0]
        wanted = np.flatnonzero(
            first_times == pd.date_range(table.time[has_target].max(), periods=2, freq=table.step)[1]
        )
        if self.future_inputs and np.isnan(samples.x.future[wanted]).all():
            raise InputError(
                f"The model needs {', '.join(self.future_inputs)} for the {self.horizon} steps after "
                f"{table.time[has_target].max()}. Add those rows to {table.name}, with the targets left empty."
            )
        return wanted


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
