"""Filling the gaps of one flux with MDS and with the learners. A job is a pure function."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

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
from fluxml.tower.record import TowerRecord
from fluxml.tower.weather import FilledWeather

MDS = "mds"
COPIES, MIN_COPIES = 12, 3  # of a year, and of a long record, each with other artificial gaps
YEAR_ROWS = 17520


class Design(NamedTuple):
    """A model that `sees_flux` corrects the first guess from the flux around the gap."""

    model: str
    sees_flux: bool
    params: dict[str, Any]


_TCN = {"blocks": 2, "channels": 32, "epochs": 2, "batch_size": 1024, "chunk": 32, "gap_flags": False}
DESIGNS = {
    "boosting": Design(
        "boosting", True, {"trees": 250, "learning_rate": 0.06, "input_share": 0.3, "min_leaf_rows": 40}
    ),
    "tcn": Design("tcn", True, _TCN | {"learning_rate": 0.005, "weight_decay": 0.1}),
    "weather_boosting": Design("boosting", False, {"trees": 300, "learning_rate": 0.06, "input_share": 0.3}),
    "weather_ann": Design(
        "ann",
        False,
        {"hidden": 96, "epochs": 40, "batch_size": 512, "learning_rate": 0.01, "weight_decay": 0.3},
    ),
}


def learner_params(settings: FillOptions) -> dict[str, dict[str, Any]]:
    """The checked settings of each learner that the method needs."""
    return {
        name: DESIGNS[name].params | _kind(name).checked(settings.params.get(name, {}), f"params.{name}")
        for name in ([] if settings.method == MDS else settings.learners)
    }


@dataclass(frozen=True)
class FillData:
    """What all jobs share. `learners` has the checked settings of each."""

    flux: np.ndarray
    weather: pd.DataFrame
    drivers: list[str]
    steps_a_day: int
    learners: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, record: TowerRecord, settings: FillOptions) -> Self:
        return cls(record.flux, record.weather, record.drivers, record.steps_a_day, learner_params(settings))

    def sampled(self, flux: np.ndarray, weather: pd.DataFrame | None = None) -> Sampled:
        drivers = (self.weather if weather is None else weather)[["SW_IN", "VPD", "TA"]].to_numpy().T
        return mds(flux, drivers[0], drivers[1], drivers[2], self.steps_a_day)


class FillJob(NamedTuple):
    """With `hidden`, those rows are predicted; without, the real gaps are."""

    seed: int
    hidden: np.ndarray | None = None


class FillResult(NamedTuple):
    """A column of `values` for each method. `guessed` marks the rows without radiation."""

    values: pd.DataFrame
    guessed: np.ndarray
    day: np.ndarray


def run_job(fill_data: FillData, job: FillJob) -> list[FillResult]:
    """Artificial gaps are filled twice: with their weather, and without it, as in a power cut."""
    flux, records = fill_data.flux, [fill_data.weather]
    if job.hidden is not None:
        flux = np.where(job.hidden, np.nan, flux)
        records.append(fill_data.weather.mask(pd.Series(job.hidden, fill_data.weather.index), axis=0))
    weathers = [FilledWeather.of(each[fill_data.drivers], fill_data.steps_a_day) for each in records]
    models = _fit(fill_data, flux, weathers[0], job.seed) if fill_data.learners else {}
    return [
        FillResult(
            pd.DataFrame(
                {MDS: fill_data.sampled(flux, record).values}
                | _predict(models, flux, weather, fill_data.steps_a_day)
            ),
            weather.guessed,
            is_light(weather.drivers["SW_IN"].to_numpy()),
        )
        for record, weather in zip(records, weathers, strict=True)
    ]


def _kind(learner: str) -> type[Model]:
    return registry("estimate")[DESIGNS[learner].model]


def _fit(fill_data: FillData, flux: np.ndarray, weather: FilledWeather, seed: int) -> dict[str, Model]:
    """Those that see the flux are trained only inside artificial gaps, from what lies outside them."""
    size, steps_a_day = len(flux), fill_data.steps_a_day
    copies = int(np.clip(round(COPIES * YEAR_ROWS / size), MIN_COPIES, COPIES))
    blocks, targets = [], []
    for hidden in artificial_gaps(flux, steps_a_day, copies, np.random.default_rng(seed)):
        guess, columns = flux_features(weather.terms, np.where(hidden, np.nan, flux), steps_a_day)
        blocks.append(np.hstack([weather.columns, columns]))
        targets.append(np.where(hidden, flux - guess, np.nan))
    examples = {True: (np.vstack(blocks), np.concatenate(targets)), False: (weather.columns, flux)}
    models = {}
    for name, params in fill_data.learners.items():
        x, y = examples[DESIGNS[name].sees_flux]
        model, rows = _kind(name)(**params).set_params(random_state=seed), np.flatnonzero(np.isfinite(y))
        models[name] = model.fit(_view(name, x, rows, size), y[rows])
    return models


def _predict(
    models: dict[str, Model], flux: np.ndarray, weather: FilledWeather, steps_a_day: int
) -> dict[str, np.ndarray]:
    filled, rows = {name: flux.copy() for name in models}, np.flatnonzero(np.isnan(flux))
    if models and len(rows):
        guess, columns = flux_features(weather.terms, flux, steps_a_day)
        for name, model in models.items():
            sees_flux = DESIGNS[name].sees_flux
            x = np.hstack([weather.columns, columns]) if sees_flux else weather.columns
            filled[name][rows] = model.predict(_view(name, x, rows, len(flux))) + sees_flux * guess[rows]
    return filled


def _view(learner: str, x: np.ndarray, rows: np.ndarray, size: int) -> Any:
    """The columns already hold history and future, so only the TCN reads other rows; each copy is a series."""
    if DESIGNS[learner].model != "tcn":
        return x[rows]
    return Windows(x, tuple(map(str, range(x.shape[1]))), np.arange(len(x)) % size, rows, size)
