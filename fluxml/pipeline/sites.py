"""What a model that pools several series knows of each, and which of them stand in for a new one."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from fluxml.data.table import DAY, Table
from fluxml.settings import Settings

MOST_NAMED = 40  # with more series, only their attributes and levels tell them apart
MOST_CLASSES = 12
DONORS = 5
LEAST_WEIGHT = 0.02


class Attributes(Settings):
    """The columns of a site table that differ among the series: numbers with their mean and deviation, and classes."""

    numbers: dict[str, tuple[float, float]] = {}
    classes: dict[str, list[str]] = {}

    @classmethod
    def fit(cls, sites: pd.DataFrame) -> Self:
        sites = sites.loc[:, sites.nunique() > 1].drop(columns="utc_offset", errors="ignore")
        numbers = sites.select_dtypes("number")
        texts = sites.select_dtypes(exclude="number")
        most = min(MOST_CLASSES, len(sites) / 2)  # a column with more values holds names, not classes
        return cls(
            numbers={name: (column.mean(), column.std()) for name, column in numbers.items()},
            classes={
                name: sorted(column.dropna().unique())
                for name, column in texts.items()
                if column.nunique() <= most
            },
        )

    def of(self, table: Table, series: Sequence[str]) -> np.ndarray:
        """Series × standardised numbers and one column a class; NaN where a series' attribute is not known."""
        columns = []
        for name, (mean, sd) in self.numbers.items():
            values = pd.Series(table.attribute(name, None)).groupby(table.frame["series"]).median()
            columns.append((values.reindex(series) - mean) / sd)
        for name, known in self.classes.items():
            own = table.sites.reindex(series, columns=[name])[name]
            columns += [(own == each).where(own.notna()) for each in known]
        return np.array(columns, dtype=float).reshape(len(columns), len(series)).T


class Pool(Settings):
    """The series of an estimate. Each list has an entry for each of `series`, and `climate` the inputs' means."""

    series: list[str]
    attributes: Attributes
    described: list[list[float]]
    climate: dict[str, list[float]]
    centres: list[list[float]]  # of each target
    scales: list[list[float]]

    @classmethod
    def fit(cls, table: Table, targets: list[str], inputs: list[str], train: np.ndarray) -> Self:
        """From the series that have a measured target in the rows `train`."""
        y = pd.DataFrame({name: table.measured(name) for name in targets})[train].dropna(how="all")
        names = table.frame["series"][y.index]
        centres = y.groupby(names, sort=False).mean()
        scales = y.groupby(names, sort=False).std()
        scales = scales.where(scales > 0).fillna(scales.median()).where(lambda sd: sd > 0, 1)
        climate = table.frame.loc[y.index, inputs].groupby(names, sort=False).mean()
        attributes = Attributes.fit(table.sites.reindex(centres.index))
        return cls(
            series=list(centres.index),
            attributes=attributes,
            described=np.nan_to_num(attributes.of(table, list(centres.index))).tolist(),
            climate=climate.fillna(climate.mean()).fillna(0).to_dict("list"),
            centres=centres.fillna(y.mean()).to_numpy().tolist(),
            scales=scales.to_numpy().tolist(),
        )

    def context(self) -> np.ndarray:
        """What the models are told of each series: its attributes, its targets' levels and, among few, which it is."""
        count = len(self.series)
        names = np.eye(count)[:, : count if count <= MOST_NAMED else 0]
        return np.hstack([np.reshape(self.described, (count, -1)), self.centres, np.log(self.scales), names])

    def donors(self, table: Table, name: str) -> list[int]:
        """The known series most like a new one: in their attributes and, over a year or without any, their inputs.

        A trait counts as far as it goes with the targets' level or spread among the known series.
        """
        rows = (table.frame["series"] == name).to_numpy()
        traits = np.reshape(self.described, (len(self.series), -1))
        gaps = traits - self.attributes.of(table, [name])
        has_a_year = rows.sum() * table.step_seconds >= 360 * DAY
        if np.isnan(gaps).all() or has_a_year:
            known = pd.DataFrame({v: means for v, means in self.climate.items() if v in table.variables})
            own = table.frame.loc[rows, known.columns].mean()
            traits = np.hstack([traits, known])
            gaps = np.hstack([gaps, (known - own) / known.std().where(lambda sd: sd > 0)])
        ranks = pd.DataFrame(np.hstack([traits, self.centres, self.scales])).corr("spearman").fillna(0)
        weights = LEAST_WEIGHT + (ranks.to_numpy()[: traits.shape[1], traits.shape[1] :] ** 2).max(axis=1)
        return np.argsort(np.nansum(weights * gaps**2, axis=1), kind="stable")[:DONORS].tolist()
