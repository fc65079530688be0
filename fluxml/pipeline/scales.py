"""How a forecast scales each variable of each series, learned from training rows."""

from typing import Self

import numpy as np
import pandas as pd

from fluxml.pipeline.ranges import FAR, within_reach
from fluxml.settings import Settings

MOSTLY = 0.95
ALIKE = 3  # series within this factor of the usual size share its scale


class Scale(Settings):
    """One variable. `series` holds each series' mean, standard deviation and mean absolute change.

    With `log`, all of these are of logarithms, and one typical change serves all series. `quartiles`
    are those of the scaled changes. `negative` names the series that can be below zero; None means all.
    """

    log: bool
    series: dict[str, tuple[float, float, float]]
    otherwise: tuple[float, float, float]
    quartiles: tuple[float, float]
    negative: list[str] | None
    extremes: tuple[float, float] | None = None  # of the standardised values of all series

    @classmethod
    def fit(cls, values: pd.DataFrame, ratios: bool, signed: bool) -> Self:
        """`values` has a row for each training step and a column for each series."""
        log = (
            ratios
            and not (values < 0).any(axis=None)
            and not signed
            and (values > 0).sum().sum() >= MOSTLY * values.count().sum()
        )
        values = np.log(values.where(values > 0)) if log else values
        steps = values.diff()
        typical = pd.Series(steps.abs().stack().mean(), values.columns) if log else steps.abs().mean()
        table = pd.DataFrame({"mean": values.mean(), "sd": values.std(), "step": typical})
        return cls._of(values, table, log, signed)

    @classmethod
    def _of(cls, values: pd.DataFrame, table: pd.DataFrame, log: bool, signed: bool) -> Self:
        negative = [] if log else list(values.columns[values.min() < 0])
        table[["sd", "step"]] = table[["sd", "step"]].where(table[["sd", "step"]] > 0)
        otherwise = table.median().fillna({"mean": 0, "sd": 1, "step": 1})
        table = table.fillna(otherwise)
        low, high = (values.diff() / table["step"]).stack().quantile([0.25, 0.75]).fillna(0)
        scores = ((values - table["mean"]) / table["sd"]).stack()
        return cls(
            log=log,
            series={name: (mean, sd, step) for name, mean, sd, step in table.itertuples()},
            otherwise=tuple(otherwise),
            quartiles=(low, high),
            negative=None if signed else negative,
            extremes=(scores.min(), scores.max()) if scores.count() else None,
        )

    @classmethod
    def shared(cls, values: pd.DataFrame, signed: bool, kinds: np.ndarray | None = None) -> Self:
        """One scale for all series, whose records may be too short for their own.

        A target has one for each of the series' `kinds`, and it shrinks or grows for a series far from the usual size.
        """
        table = pd.DataFrame(np.nan, values.columns, ["mean", "sd", "step"])
        for _, names in values.columns.to_series().groupby(np.zeros(len(table)) if kinds is None else kinds):
            magnitude = values[names].abs().mean()
            magnitude = magnitude.where(magnitude > 0)
            ratio = magnitude / magnitude.median()
            size = (ratio / ratio.clip(1 / ALIKE, ALIKE)).where(ratio.notna() & (kinds is not None), 1)
            alike = values[names] / size
            facts = [alike.stack().mean(), alike.stack().std(), alike.diff().abs().stack().mean()]
            table.loc[names] = np.outer(size, facts)
        table["step"] = table["step"].where(table["step"] > 0, table["sd"])
        return cls._of(values, table, False, signed)

    def transform(self, values: np.ndarray) -> np.ndarray:
        return np.log(np.where(values > 0, values, np.nan)) if self.log else values

    def restrained(self, values: np.ndarray, series: list[str]) -> np.ndarray:
        """Transformed values, as time × series, kept within reach of those that the models were fitted on.

        A variable that is mostly zero has a tiny deviation in some series, and one large value there
        would carry a linear model anywhere.
        """
        if self.log or self.extremes is None:
            return values
        mean, sd, *_ = self.of(series)
        low, high = self.extremes
        return within_reach(values, mean + sd * low, mean + sd * high, FAR)

    def of(self, series: list[str]) -> np.ndarray:
        """Mean, standard deviation, typical change and lowest possible value, as 4 × series."""
        floors = [-np.inf if self._may_be_negative(name) else 0 for name in series]
        return np.vstack([np.transpose([self.series.get(name, self.otherwise) for name in series]), floors])

    def _may_be_negative(self, name: str) -> bool:
        if self.negative is None:
            return True
        if name in self.series:
            return name in self.negative
        return bool(self.negative)  # a new series may be if any known one was
