"""What the network reads: whole days of half-hours, with no site name, place or date."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d, minimum_filter1d, uniform_filter1d

from fluxml.tower.flux_features import local_regressions

STEPS = 48
CHANNELS = 24
LIMIT = 8  # standard deviations, to which a flux is clipped
USUAL_TEMPERATURE = 12.0  # °C; stands in where there is none
YEAR_DAYS = 365.25
_FORTNIGHT = np.bartlett(17)[1:-1]


class Conditions(NamedTuple):
    """Half-hours without gaps, in W m-2 and °C. `guessed` is 1 where they were not measured."""

    light: np.ndarray
    temperature: np.ndarray
    guessed: np.ndarray


class WeatherInputs(NamedTuple):
    """`columns` is what the network reads, and `terms` what its first guess is regressed on."""

    columns: np.ndarray
    terms: np.ndarray


class Example(NamedTuple):
    """Arrays of days × half-hours. `flux` is 0 where it is not `known`."""

    x: np.ndarray
    guess: np.ndarray
    flux: np.ndarray
    known: np.ndarray


def weather_inputs(conditions: Conditions) -> WeatherInputs:
    light = conditions.light.clip(0, 1400)
    air = conditions.temperature
    angle = 2 * np.pi * (np.arange(len(light)) % STEPS + 0.5) / STEPS
    sine, cosine = np.sin(angle), np.cos(angle)
    dim, bright = (2 * light / (light + half) for half in (200, 1000))
    brightest = maximum_filter1d(light.reshape(-1, STEPS), 15, axis=0).ravel()

    def past(values: np.ndarray, steps: int) -> np.ndarray:
        return uniform_filter1d(values, steps, origin=(steps - 1) // 2)

    anomaly = (air - uniform_filter1d(air, 15 * STEPS)) / 5
    columns = [
        dim - 0.6,
        light / 300 - 0.5,
        np.tanh(light / 15),
        (light + 15) / (brightest + 20) * 2 - 1,
        past(dim, 6) - dim,
        2 * np.diff(dim, prepend=dim[0]),
        2 * np.diff(dim, append=dim[-1]),
        uniform_filter1d(light, STEPS) / 100 - 1.5,
        past(light, 4 * STEPS) / 100 - 1.5,
        (air - USUAL_TEMPERATURE) / 10,
        np.tanh(air / 3),
        anomaly,
        (past(air, 3 * STEPS) - air) / 5,
        (air - minimum_filter1d(air, STEPS, origin=STEPS // 2 - 1)) / 5 - 1,  # how dry the air has become
        np.diff(air, prepend=air[0]).clip(-3, 3),
        sine,
        cosine,
        conditions.guessed,
    ]
    bends = [anomaly, anomaly * dim, dim * sine, sine, cosine]
    terms = [np.full_like(dim, 0.7), dim, bright, *(0.3 * bend for bend in bends)]
    return WeatherInputs(np.array(columns, np.float32).T, np.array(terms).T)


def daily_products(terms: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """For each day, the normal equations of the flux on `terms` over the fortnight around it."""
    both = np.column_stack([terms, np.nan_to_num(flux)]) * np.isfinite(flux)[:, None]
    both = both.reshape(-1, STEPS, both.shape[1])
    return convolve1d(both.transpose(0, 2, 1) @ both / STEPS, _FORTNIGHT, axis=0, mode="constant")


def other_years(
    products: np.ndarray, days: np.ndarray, years: Iterable[int], terms: np.ndarray
) -> np.ndarray:
    """Two rows: the flux that this weather gave on these dates `years` away, and how much that rests on."""
    total = np.zeros((len(days), *products.shape[1:]))
    for year in years:
        there = days + round(year * YEAR_DAYS)
        inside = (there >= 0) & (there < len(products))
        total[inside] += products[there[inside]]
    ridge = 0.02 * np.eye(terms.shape[1])
    slopes = np.linalg.solve(total[:, :-1, :-1] + ridge, total[:, :-1, -1:])
    usual = terms.reshape(len(days), STEPS, -1) @ slopes
    return np.stack([usual.ravel(), np.log1p(total[:, 0, 0]).repeat(STEPS)])


def example(weather: WeatherInputs, flux: np.ndarray, others: np.ndarray) -> Example:
    """`flux` and `others` are in units of the flux's standard deviation."""
    flux = flux.clip(-LIMIT, LIMIT)
    usual, support = others
    stiff, guess, loose = local_regressions(weather.terms, flux, STEPS).T
    shifted = usual + local_regressions(weather.terms, flux - usual, STEPS)[:, 1] if support.any() else guess
    weight = np.tanh(2 * support)
    guesses = [guess, 3 * (stiff - guess), 3 * (loose - guess)]
    guesses += [3 * weight * (shifted - guess), weight * (usual - guess), support / 2]
    x = np.hstack([weather.columns, np.array(guesses, np.float32).T.clip(-LIMIT, LIMIT)])
    return Example(
        x.reshape(-1, STEPS, CHANNELS),
        _by_day(guess),
        _by_day(np.nan_to_num(flux)),
        _by_day(np.isfinite(flux)),
    )


def _by_day(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).reshape(-1, STEPS)
