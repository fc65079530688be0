"""What a user may ask of a prediction besides its value and its 90 % interval."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from fluxml.analysis.distributions import exceedance, quantile_at
from fluxml.data.splits import Date
from fluxml.data.table import Table
from fluxml.errors import InputError, suggest


@dataclass(frozen=True)
class Request:
    """`since` is the first origin of a hindcast, or the first time of an estimate.

    `above` is a number or a column of the site table, either of which may follow `VARIABLE=`.
    With `adapt`, a forecast's intervals follow the errors made since training.
    """

    since: pd.Timestamp | None = None
    quantiles: tuple[float, ...] = ()
    above: str | None = None
    adapt: bool = False

    @classmethod
    def parse(cls, since: Any = None, quantiles: Any = None, above: Any = None, adapt: bool = False) -> Self:
        threshold = None if above is None else str(above).strip() or None
        return cls(_time(since), _levels(quantiles), threshold, adapt)

    def answers(self, rows: pd.DataFrame, draws: np.ndarray, table: Table) -> dict[str, np.ndarray]:
        """The further columns for target rows, whose distributions are `draws`."""
        floor = rows["floor"].to_numpy()
        ceiling = rows["ceiling"].to_numpy()
        columns = {f"q{level}": quantile_at(draws, level).clip(floor, ceiling) for level in self.quantiles}
        if self.above is not None:
            columns["threshold"] = limit = thresholds(self.above, rows, table)
            columns["p_above"] = np.select(
                [limit < floor, limit >= ceiling], [1, 0], exceedance(draws, limit)
            )
        return columns


def thresholds(above: str, rows: pd.DataFrame, table: Table) -> np.ndarray:
    """Each row's threshold; NaN for another variable than the named one, and for a series without any."""
    variable, _, source = (part.strip() for part in above.rpartition("="))
    try:
        values = np.full(len(rows), float(source))
    except ValueError:
        values = rows["series"].astype(str).map(_site_column(table, source)).to_numpy(dtype=float)
    if not np.isfinite(values).any():
        raise InputError(f"The threshold '{source}' gives no series a number.")
    if not variable:
        return values
    own = (rows["variable"] == table.find(variable)).to_numpy()
    if not own.any():
        raise InputError(
            f"The model does not predict {variable}. {suggest(variable, rows['variable'].unique())}"
        )
    return np.where(own, values, np.nan)


def _site_column(table: Table, name: str) -> pd.Series:
    columns = {str(column).casefold(): column for column in table.sites}
    if name.casefold() not in columns:
        hint = suggest(name, columns) if columns else "Give one with --set data.sites=FILE."
        raise InputError(f"The threshold '{name}' is neither a number nor a column of the site table. {hint}")
    return pd.to_numeric(table.sites[columns[name.casefold()]], errors="coerce")


def _time(value: Any) -> pd.Timestamp | None:
    if value is None or (isinstance(value, str) and not value):
        return None
    try:
        return pd.Timestamp(TypeAdapter(Date).validate_python(value))
    except ValueError:
        raise InputError(
            f"Predictions cannot be from '{value}'. Write a year, or a date as 2017-01-31, without a time zone."
        ) from None


def _levels(value: Any) -> tuple[float, ...]:
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    if value is None:
        return ()
    listed = value if isinstance(value, Iterable) else [value]
    try:
        levels = [float(each) for each in listed]
    except (TypeError, ValueError):
        levels = [math.nan]
    if not all(0 < level < 1 for level in levels):
        raise InputError(f"Quantiles are numbers between 0 and 1, such as 0.05,0.5,0.95, not {value}.")
    return tuple(sorted(set(levels)))
