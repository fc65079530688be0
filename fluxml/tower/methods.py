"""Filling the gaps of one flux with MDS and with the learners. A job is a pure function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from fluxml.data.windows import Windows
from fluxml.models import registry
from fluxml.models.base import Model
from fluxml.physics.mds import Sampled, mds
from fluxml.physics.sun import is_light
from fluxml.tower.flux_features import flux_features
from fluxml.tower.gaps import artificial_gaps
from fluxml.tower.options import FillOptions
from fluxml.tower.pretrained.filling import WEIGHTS, PretrainedFill
from fluxml.tower.pretrained.network import Network, load_network
from fluxml.tower.record import TowerRecord
from fluxml.tower.residual import Residual, residual_columns
from fluxml.tower.weather import REGROWTH, FilledWeather, regrowth

MDS = "mds"
PRETRAINED = "pretrained"
GUESS = "guess"
# The learners train on copies of the record, each with other artificial gaps.
COPIES = 12  # of a record of one year
MIN_COPIES = 3  # of a long record
YEAR_ROWS = 17520


class Design(NamedTuple):
    """A model that `corrects` the network or the first guess sees the flux around the gap. Others see only weather."""

    model: str | type[Model]
    corrects: Literal["pretrained", "guess"] | None
    params: dict[str, Any]


_TCN = {"blocks": 2, "channels": 32, "epochs": 2, "batch_size": 1024, "chunk": 32, "gap_flags": False}
_TREES = {"learning_rate": 0.06, "input_share": 0.3}
DESIGNS = {
    "residual": Design(Residual, "pretrained", _TREES | {"trees": 120, "min_leaf_rows": 60, "bins": 63}),
    "boosting": Design("boosting", "guess", _TREES | {"trees": 250, "min_leaf_rows": 40}),
    "tcn": Design("tcn", "guess", _TCN | {"learning_rate": 0.005, "weight_decay": 0.1}),
    "weather_boosting": Design("boosting", None, _TREES | {"trees": 300}),
    "weather_ann": Design(
        "ann",
        None,
        {"hidden": 96, "epochs": 40, "batch_size": 512, "learning_rate": 0.01, "weight_decay": 0.3},
    ),
}


def model_kind(learner: str) -> type[Model]:
    model = DESIGNS[learner].model
    return registry("estimate")[model] if isinstance(model, str) else model


def needs_network(learners: Sequence[str]) -> bool:
    """Whether any of them is the pretrained network, or corrects it."""
    return any(name == PRETRAINED or DESIGNS[name].corrects == PRETRAINED for name in learners)


@dataclass(frozen=True)
class Learners:
    """`params` has the checked settings of those that are fitted. The `network` is there if any needs it."""

    names: list[str]
    params: dict[str, dict[str, Any]]
    network: Network | None

    @classmethod
    def of(cls, settings: FillOptions) -> Self:
        of_method: dict[str, Sequence[str]] = {MDS: [], PRETRAINED: [PRETRAINED]}
        names = list(dict.fromkeys(of_method.get(settings.method, settings.learners)))
        given: Mapping[Any, Any] = settings.params
        params = {
            name: DESIGNS[name].params | model_kind(name).checked(given.get(name, {}), f"params.{name}")
            for name in names
            if name != PRETRAINED
        }
        if not needs_network(names):
            return cls(names, params, None)
        network, _ = load_network(Path(settings.weights or WEIGHTS))
        return cls(names, params, network)


@dataclass(frozen=True)
class FillData:
    """What all jobs share."""

    flux: np.ndarray
    weather: pd.DataFrame
    drivers: list[str]
    cut_off: list[str]
    events: list[str]
    steps_a_day: int
    sign: int
    learners: Learners

    @classmethod
    def of(cls, record: TowerRecord, settings: FillOptions) -> Self:
        return cls(
            record.flux,
            record.weather,
            record.drivers,
            record.cut_off,
            settings.events,
            record.steps_a_day,
            settings.flux.sign,
            Learners.of(settings),
        )

    def sampled(self, flux: np.ndarray, weather: pd.DataFrame | None = None) -> Sampled:
        """The flux filled by MDS, under this weather or else the record's."""
        weather = self.weather if weather is None else weather
        light, deficit, air = weather[["SW_IN", "VPD", "TA"]].to_numpy().T
        return mds(flux, light, deficit, air, self.steps_a_day)


class FillJob(NamedTuple):
    """With `hidden`, those rows are predicted; without, the real gaps are. With `blind`, also without their weather."""

    seed: int
    hidden: np.ndarray | None = None
    blind: bool = False


class FillResult(NamedTuple):
    """A column of `values` for each method. `guessed` marks the rows without radiation, and `doubt` is the
    size of the error that the network expects."""

    values: pd.DataFrame
    guessed: np.ndarray
    day: np.ndarray
    doubt: np.ndarray


class Surroundings(NamedTuple):
    """What the learners that see the flux read, and the fills that they correct."""

    x: np.ndarray
    fills: dict[str, np.ndarray]
    doubt: np.ndarray


class Inputs:
    """What the learners read under one version of the record's weather."""

    def __init__(self, data: FillData, measured: pd.DataFrame) -> None:
        self.data = data
        self.measured = measured
        drivers = measured[data.drivers]
        if data.events:
            drivers = drivers.assign(**{REGROWTH: regrowth(measured.index, data.events)})
        self.weather = FilledWeather.of(drivers, data.steps_a_day, data.cut_off)
        network = data.learners.network
        self.pretrained = network and PretrainedFill(network, self.weather, data.steps_a_day, data.sign)

    def surroundings(self, flux: np.ndarray) -> Surroundings:
        fills = {}
        doubt = np.zeros(len(flux))
        columns = [self.weather.columns]
        if self.pretrained:
            fills[PRETRAINED], doubt = self.pretrained(flux)
        if any(DESIGNS[name].corrects for name in self.data.learners.params):
            fills[GUESS], nearby = flux_features(self.weather.terms, flux, self.data.steps_a_day)
            columns.append(nearby)
            if self.pretrained:
                light = self.weather.drivers["SW_IN"].to_numpy()
                columns.append(residual_columns(nearby, fills[GUESS], fills[PRETRAINED], doubt, light))
        return Surroundings(np.column_stack([each.astype(np.float32) for each in columns]), fills, doubt)

    def fit(self, flux: np.ndarray, seed: int) -> dict[str, Model]:
        """Fit the learners. Those that read the flux around a gap learn the rows inside artificial gaps."""
        size = len(flux)
        params = self.data.learners.params
        copies = int(np.clip(round(COPIES * YEAR_ROWS / size), MIN_COPIES, COPIES))
        masks = artificial_gaps(flux, self.data.steps_a_day, copies, np.random.default_rng(seed))
        needed = any(DESIGNS[name].corrects for name in params)
        seen = [self.surroundings(np.where(hidden, np.nan, flux)) for hidden in masks] if needed else []
        around = np.vstack([each.x for each in seen]) if needed else self.weather.columns
        models = {}
        for name, own in params.items():
            x = self.weather.columns
            y = flux
            if base := DESIGNS[name].corrects:
                x = around
                y = np.where(masks, flux - [each.fills[base] for each in seen], np.nan).ravel()
            model = model_kind(name)(**own).set_params(random_state=seed)
            rows = np.flatnonzero(np.isfinite(y))
            models[name] = model.fit(_view(name, x, rows, size), y[rows])
        return models

    def predict(self, models: Mapping[str, Model], flux: np.ndarray) -> FillResult:
        rows = np.flatnonzero(np.isnan(flux))
        seen = self.surroundings(flux)
        filled = {MDS: self.data.sampled(flux, self.measured).values}
        for name in self.data.learners.names:
            filled[name] = seen.fills.get(name, flux).copy()
            if name in models and len(rows):
                base = DESIGNS[name].corrects
                x = _view(name, seen.x if base else self.weather.columns, rows, len(flux))
                filled[name][rows] = models[name].predict(x) + (seen.fills[base][rows] if base else 0)
        day = is_light(self.weather.drivers["SW_IN"].to_numpy())
        return FillResult(pd.DataFrame(filled), self.weather.guessed, day, seen.doubt)


class JobResult(NamedTuple):
    """`models` are kept only by the job that has seen all the data."""

    fills: list[FillResult]
    models: dict[str, Model]


def run_job(data: FillData, job: FillJob) -> JobResult:
    flux = data.flux if job.hidden is None else np.where(job.hidden, np.nan, data.flux)
    versions = [Inputs(data, data.weather)]
    if job.blind:
        versions.append(Inputs(data, data.weather.mask(pd.Series(job.hidden, data.weather.index), axis=0)))
    models = versions[0].fit(flux, job.seed)
    return JobResult([each.predict(models, flux) for each in versions], models if job.hidden is None else {})


def _view(learner: str, x: np.ndarray, rows: np.ndarray, size: int) -> Any:
    """The columns already hold history and future, so only the TCN reads other rows; each copy is a series."""
    if DESIGNS[learner].model != "tcn":
        return x[rows]
    return Windows(x, tuple(map(str, range(x.shape[1]))), np.arange(len(x)) % size, rows, size)
