"""The drivers with their own gaps filled, and with their history and future."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fluxml.physics.runs import gap_lengths
from fluxml.physics.sun import is_light

INTERPOLATED_HOURS = 2
TWIN_CORRELATION = 0.9
COURSE_DAYS = 15
REGROWTH = "REGROWTH"
REGROWTH_DAYS = 12
BEND = 0.3  # the expected size of another driver's effect, relative to that of light


@dataclass(frozen=True)
class FilledWeather:
    """`drivers` has no gaps. `guessed` marks where the radiation is only its mean daily course.

    `columns` is what the models read, and `terms` what the local regression reads.
    """

    drivers: pd.DataFrame
    guessed: np.ndarray
    columns: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, measured: pd.DataFrame, steps_a_day: int, cut_off: Sequence[str] = ()) -> Self:
        """`measured` is indexed by time and has SW_IN. The drivers `cut_off` are held constant in the dark."""
        drivers, unknown = complete_drivers(measured, steps_a_day)
        guessed = unknown["SW_IN"].to_numpy()
        light = is_light(drivers["SW_IN"].to_numpy())
        for name in cut_off:
            drivers[name] = drivers[name].where(light, drivers[name][light].mean() if light.any() else 0)
        ratios = _ratios(drivers, steps_a_day)
        columns = np.column_stack([_columns(drivers, steps_a_day), ratios, guessed]).astype(np.float32)
        return cls(drivers, guessed, columns, _terms(drivers, ratios))


def complete_drivers(measured: pd.DataFrame, steps_a_day: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The drivers without gaps, and where only their mean daily course is known."""
    drivers = _from_twins(_interpolated(measured, steps_a_day))
    guessed = drivers.isna()
    drivers = drivers.where(~guessed, _course(drivers, steps_a_day, "mean"))
    return drivers.fillna(drivers.mean()).fillna(0.0), guessed


def regrowth(time: pd.Index, events: Sequence[str]) -> np.ndarray:
    """1 at noon on the day of a harvest or a cut, fading to 0 as the plants grow back."""
    dates = pd.DatetimeIndex(sorted(map(pd.Timestamp, events))) + pd.Timedelta(hours=12)
    last = dates.searchsorted(time, "right") - 1
    days = np.asarray((time - dates[last]) / pd.Timedelta(days=1))
    return np.exp(-np.where(last < 0, np.inf, days) / REGROWTH_DAYS)


def _interpolated(drivers: pd.DataFrame, steps_a_day: int) -> pd.DataFrame:
    short = drivers.apply(lambda x: gap_lengths(x.to_numpy()) <= INTERPOLATED_HOURS * steps_a_day / 24)
    return drivers.interpolate(limit_area="inside").where(short)


def _from_twins(drivers: pd.DataFrame) -> pd.DataFrame:
    """Fill each driver by a straight line from those that follow it closely, the closest first."""
    filled = drivers.copy()
    correlations = drivers.corr(min_periods=100).abs()
    for name in drivers.columns[drivers.isna().any()]:
        twins = correlations[name].drop(name).sort_values(ascending=False)
        for twin in twins.index[twins > TWIN_CORRELATION]:
            both = drivers[[twin, name]].dropna()
            slope, intercept = np.polyfit(both[twin], both[name], 1)
            filled[name] = filled[name].fillna(slope * drivers[twin] + intercept)
    return filled


def _course(drivers: pd.DataFrame, steps_a_day: int, statistic: str) -> np.ndarray:
    """A statistic of the same time of day in the days around."""
    days = math.ceil(len(drivers) / steps_a_day)
    padded = np.pad(drivers, [(0, days * steps_a_day - len(drivers)), (0, 0)], constant_values=np.nan)
    course = pd.DataFrame(padded.reshape(days, -1)).rolling(COURSE_DAYS, 1, center=True).agg(statistic)
    return course.interpolate(limit_direction="both").to_numpy().reshape(padded.shape)[: len(drivers)]


def _ratios(drivers: pd.DataFrame, steps_a_day: int) -> pd.DataFrame:
    """How clear the sky is, and what the surface reflects: that shows a harvest inside a gap."""
    light = drivers["SW_IN"].clip(0)
    brightest = _course(light.to_frame(), steps_a_day, "max")[:, 0]
    ratios = {"clearness": (light + 15) / (brightest + 20)}
    if "PPFD_DIF" in drivers:
        ratios["diffuse"] = (drivers["PPFD_DIF"] + 10) / (2 * light + 20)
    daily = drivers.clip(lower=0).rolling(steps_a_day, 1, center=True).mean()
    for out in daily.columns.intersection(["SW_OUT", "PPFD_OUT"]):
        ratios[out] = daily[out] / (daily["SW_IN"] + 5)
    if {"SW_OUT", "PPFD_OUT"} <= set(daily.columns):
        ratios["redness"] = daily["PPFD_OUT"] / (daily["SW_OUT"] + 1)
    frame = pd.DataFrame(ratios)
    return frame.clip(frame.quantile(0.01), frame.quantile(0.99), axis=1)


def _columns(drivers: pd.DataFrame, steps_a_day: int) -> np.ndarray:
    time = pd.DatetimeIndex(drivers.index)
    hour = steps_a_day // 24
    main = drivers.filter(["SW_IN", "TA", "VPD", "P"])
    back = [main.rolling(span, 1).mean() for span in (3 * hour, steps_a_day, 5 * steps_a_day)]
    ahead = [main[::-1].rolling(span, 1).mean()[::-1] for span in (2 * hour, steps_a_day)]
    changes = [drivers.filter(["SW_IN", "TA"]).diff(step).fillna(0) for step in (1, -1)]
    turns = np.column_stack([_day_share(drivers), time.day_of_year / 365.25, drivers.filter(["WD"]) / 360])
    plain = drivers.drop(columns="WD", errors="ignore")
    waves = [np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)]
    days = (time - pd.Timestamp("2000")) / pd.Timedelta(days=1)
    return np.column_stack([plain, _saturating(drivers, 200), *back, *ahead, *changes, *waves, days])


def _terms(drivers: pd.DataFrame, ratios: pd.DataFrame) -> np.ndarray:
    """A level of respiration and a response to light, each bent by the other drivers."""
    light = _saturating(drivers, 200)
    angle = 2 * np.pi * _day_share(drivers)[:, None]
    changes = [pd.DataFrame(light).diff(step).fillna(0) for step in (1, -1)]
    others = np.column_stack([drivers.filter(["TA", "VPD", "TS", "SWC", "WS", REGROWTH]), ratios])
    others = ((others - others.mean(axis=0)) / (others.std(axis=0) + 1e-9)).clip(-4, 4)
    bends = np.hstack([others, others * light, light * np.sin(angle), np.sin(angle), np.cos(angle)])
    return np.hstack([np.full_like(light, 0.7), light, _saturating(drivers, 1000), *changes, BEND * bends])


def _saturating(drivers: pd.DataFrame, half: float) -> np.ndarray:
    light = drivers[["SW_IN"]].to_numpy().clip(0)
    return 2 * light / (light + half)


def _day_share(drivers: pd.DataFrame) -> np.ndarray:
    time = pd.DatetimeIndex(drivers.index)
    return np.asarray((time.hour + time.minute / 60) / 24)
