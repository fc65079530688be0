"""The schema of target rows, which describe each value that a task predicts.

All scoring works on these rows. They always have every one of the `COLUMNS`, whichever task made them. A task may
add columns of its own, for its `decode` and `roles`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from fluxml.data.splits import Role

FLAGS = ["complete", "suspect_input", "missing_inputs", "out_of_range", "short_history"]
COMPLETE, SUSPECT_INPUT, MISSING_INPUTS, OUT_OF_RANGE, SHORT_HISTORY = FLAGS


class Type(Enum):
    """Each value holds the NumPy dtype kinds that a column of the type may have."""

    TIME = "M"
    LABEL = "O"  # a pandas categorical; plain strings are made one
    INTEGER = "iu"
    NUMBER = "fiu"
    BOOLEAN = "b"


@dataclass(frozen=True)
class SameAs:
    """The default that is another column's value."""

    column: str


@dataclass(frozen=True)
class Column:
    """Every task must give a column whose `default` is None. A label can always take the `categories`."""

    type: Type
    default: Any
    meaning: str
    categories: tuple[str, ...] = ()


NO_TIME = np.datetime64("NaT", "s")

COLUMNS = {
    # Which value it is.
    "time": Column(Type.TIME, None, "the time that is predicted"),
    "series": Column(Type.LABEL, None, "the series that is predicted"),
    "variable": Column(Type.LABEL, None, "the target that is predicted"),
    "lead": Column(Type.INTEGER, 0, "how many steps after the origin the time lies; 0 in an estimate"),
    "observed": Column(Type.NUMBER, None, "the measured value in the user's unit, or NaN"),
    # The sample that it belongs to.
    "origin": Column(Type.TIME, NO_TIME, "the last time that a forecast knows; an estimate has none"),
    "first_time": Column(Type.TIME, SameAs("time"), "the first time that its sample predicts"),
    "last_time": Column(Type.TIME, SameAs("time"), "the last time that its sample predicts"),
    "last": Column(
        Type.NUMBER, np.nan, "the target's latest value at the origin, which skill is measured against"
    ),
    # The state of its inputs.
    "flag": Column(Type.LABEL, COMPLETE, "the gravest thing that is wrong with the inputs", tuple(FLAGS)),
    "whole": Column(Type.BOOLEAN, True, "its own inputs and history are there, so models are compared on it"),
    # From a model's output to the user's unit.
    "start": Column(Type.NUMBER, 0.0, "the value that an output of 0 stands for"),
    "stride": Column(
        Type.NUMBER, 1.0, "the change, or the change in logarithms, that an output of 1 stands for"
    ),
    "floor": Column(Type.NUMBER, -np.inf, "the lowest possible value"),
    "ceiling": Column(Type.NUMBER, np.inf, "the highest possible value"),
    "lowest": Column(Type.NUMBER, SameAs("floor"), "the lowest prediction that is believed"),
    "highest": Column(Type.NUMBER, SameAs("ceiling"), "the highest prediction that is believed"),
    # Its errors and intervals.
    "unit": Column(
        Type.NUMBER, 1.0, "what an error is divided by before those of different variables are pooled"
    ),
    "stratum": Column(Type.LABEL, SameAs("variable"), "the group within which intervals are calibrated"),
    "scale": Column(
        Type.NUMBER, 1.0, "the expected size of the error in `unit`, up to a factor for each stratum"
    ),
    "doubt": Column(
        Type.NUMBER, 1.0, "a further factor on that, for inputs that are stale or unlike those seen"
    ),
    # What it is also scored with.
    "group": Column(
        Type.LABEL, np.nan, "a kind of series that is scored by itself, such as a crop, or missing"
    ),
    "part": Column(Type.LABEL, "", "a part of the data that is scored by itself, such as the night", ("",)),
    # Set by the evaluation, not by a task.
    "role": Column(
        Type.INTEGER, np.int8(Role.UNUSED), "the period of the split that it belongs to, as a `Role`"
    ),
    "fold": Column(Type.INTEGER, np.int8(1), "the fold that holds it out, counted from 1"),
}


def target_rows_of(given: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
    """Target rows with all `COLUMNS`, from those that a task gives. A frame that has them all is returned as it is."""
    if isinstance(given, pd.DataFrame) and _is_complete(given):
        return given
    columns = dict(given)
    for name, column in COLUMNS.items():
        if name not in columns:
            columns[name] = _default(name, column, columns)
        if column.type is Type.LABEL:
            columns[name] = _as_labels(columns[name], column, len(columns["time"]))
    rows = pd.DataFrame(columns)
    for name, dtype in rows.dtypes.items():
        if name in COLUMNS and not _has_type(dtype, COLUMNS[name]):
            wanted = COLUMNS[name].type.name.lower()
            raise TypeError(f"The target rows' column '{name}' must hold {wanted}s, not {dtype}.")
    return rows


def are_forecasts(target_rows: pd.DataFrame) -> bool:
    """Whether these rows have origins."""
    return bool(target_rows["origin"].notna().any())


def _is_complete(rows: pd.DataFrame) -> bool:
    dtypes = dict(zip(rows.columns.tolist(), rows.dtypes.tolist(), strict=True))
    return all(name in dtypes and _has_type(dtypes[name], column) for name, column in COLUMNS.items())


def _has_type(dtype: Any, column: Column) -> bool:
    if column.type is not Type.LABEL:
        return dtype.kind in column.type.value
    return isinstance(dtype, pd.CategoricalDtype) and all(
        each in dtype.categories for each in column.categories
    )


def _default(name: str, column: Column, columns: Mapping[str, Any]) -> Any:
    if column.default is None:
        raise TypeError(f"A task's target rows need the column '{name}': {column.meaning}.")
    if isinstance(column.default, SameAs):
        return columns[column.default.column]
    return column.default


def _as_labels(values: Any, column: Column, count: int) -> Any:
    if np.isscalar(values):
        return _one_label(values, column.categories).repeat(count)
    if isinstance(values, pd.Categorical | pd.Series) and _has_type(values.dtype, column):
        return values
    return _labels(values, column.categories)


@cache
def _one_label(value: Any, categories: tuple[str, ...]) -> pd.Categorical:
    return _labels([value], categories)


def _labels(values: Any, categories: tuple[str, ...]) -> pd.Categorical:
    labels = pd.Categorical(values)
    return labels.set_categories(list(dict.fromkeys([*categories, *labels.categories])))
