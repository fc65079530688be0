"""The one form that all data takes inside fluxml."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fluxml.data.names import key
from fluxml.errors import InputError, suggest
from fluxml.settings import Settings

DAY = 86400  # seconds
YEAR = 365 * DAY
_OTHER_NAMES = {"yield": r".*(yield|产量|单产).*|value"}  # as yearbooks call their one variable


class Variable(Settings):
    """Where a variable came from. `unit` is its unit in the table, `source_unit` that in the file."""

    column: str
    unit: str = ""
    source_unit: str = ""
    derived_from: tuple[str, ...] = ()
    auxiliary: bool = False  # flags, counters and diagnostics: never selected as an input


class Conventions(Settings):
    """What was settled about the files' series and times. `utc_offset` is that of the table's clock."""

    formats: tuple[str, ...] = ()
    series: list[str] | None = None
    time_columns: tuple[str, ...] = ()
    at_end: bool = False
    at_middle: bool = False
    averaged: bool = False
    day_first: bool | None = None
    utc_offset: float | None = None


@lru_cache
def seconds_of(step: str) -> float:
    """A step's length; for months and years, the length of the first one in 2001."""
    first, second = pd.date_range("2001-01-01", periods=2, freq=step)
    return (second - first).total_seconds()


def is_annual(step_seconds: float) -> bool:
    """Whether values this far apart have a year each, or more."""
    return step_seconds >= YEAR


def are_annual(times: ArrayLike) -> bool:
    """Whether there are several of these times, and `is_annual` holds for the closest two that differ."""
    gaps = np.diff(np.unique(times)) / np.timedelta64(1, "s")
    return len(gaps) > 0 and is_annual(gaps.min())


@dataclass(frozen=True, repr=False)
class Table:
    """Series on a regular time grid, sorted by series and then time; a hole is a row of NaN.

    `frame` has the columns `time`, `series` and one for each variable. `filled` marks the values
    that were not measured. `rows` is each row's position in the source, or -1 in a hole. `step`
    is a pandas frequency. `notes` tells the user what was dropped or assumed, and why. `refused`
    holds the columns that cannot be used, with the message for whoever asks for one.
    """

    frame: pd.DataFrame
    variables: dict[str, Variable]
    step: str
    rows: np.ndarray
    name: str
    format: str
    filled: dict[str, np.ndarray] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    simulated: bool = False
    refused: dict[str, str] = field(default_factory=dict)
    conventions: Conventions = field(default_factory=Conventions)
    files: tuple[Path, ...] = ()
    named: bool = False  # the data names its series; otherwise its one series is called after the table
    sites: pd.DataFrame = field(default_factory=pd.DataFrame)  # the attributes of series, by their names

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        period = f"{self.time.min():%Y-%m-%d} to {self.time.max():%Y-%m-%d}"
        size = f"{len(self):,} rows, {len(self.series)} series, {len(self.variables)} variables"
        return f"<Table {self.name}: {size}, {period}>"

    def to_frame(self) -> pd.DataFrame:
        """The times, the series if they are named, and the variables. `NAME_QC` is 1 where a value is gap-filled."""
        marks = {f"{name}_QC": filled.astype(int) for name, filled in self.filled.items() if filled.any()}
        frame = self.frame.drop(columns=[] if self.named else ["series"]).assign(**marks)
        frame.attrs["units"] = {name: variable.unit for name, variable in self.variables.items()}
        return frame

    @cached_property
    def time(self) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(self.frame["time"])

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, pd.Index]:
        return pd.factorize(self.frame["series"])

    @property
    def series_codes(self) -> np.ndarray:
        """Each row's place in `series`."""
        return self._numbered[0]

    @cached_property
    def series(self) -> list[str]:
        return self._numbered[1].tolist()

    @cached_property
    def position(self) -> np.ndarray:
        """How many rows of its own series come before each row."""
        codes = self.series_codes
        return np.arange(len(codes)) - codes.searchsorted(codes)

    @property
    def step_seconds(self) -> float:
        return seconds_of(self.step)

    @property
    def is_annual(self) -> bool:
        return is_annual(self.step_seconds)

    def find(self, name: str) -> str:
        """The variable that a user means by `name`: its own name or its column's, in any case."""
        if name in self.variables:
            return name
        for known, variable in self.variables.items():
            if name.casefold() in (known.casefold(), variable.column.casefold()):
                return known
        alike = [known for known in self.variables if re.fullmatch(_OTHER_NAMES.get(name, ""), key(known))]
        if len(alike) == 1:
            return alike[0]
        for known, reason in self.refused.items():
            if key(name) == key(known):
                raise InputError(f"{known} cannot be used. {reason}")
        raise InputError(
            f"{self.name} has no variable '{name}'. {suggest(name, self.variables)} "
            f"If it is there under another name, add --set data.columns.{name}=COLUMN."
        )

    def values(self, name: str) -> np.ndarray:
        """A variable with its filled values: good as an input."""
        return self.frame[self.find(name)].to_numpy(dtype=float)

    def measured(self, name: str) -> np.ndarray:
        """A variable without its filled values: good as a target."""
        return np.where(self.filled.get(self.find(name), False), np.nan, self.values(name))

    def values_or_nan(self, name: str) -> np.ndarray:
        """For a variable that a table may lack."""
        return self.values(name) if name in self.variables else np.full(len(self), np.nan)

    def measured_or_nan(self, name: str) -> np.ndarray:
        return np.where(self.filled.get(name, False), np.nan, self.values_or_nan(name))

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        return np.column_stack([self.values(name) for name in names])

    def label(self, name: str) -> str:
        """The variable's name and unit, for an axis."""
        unit = self.variables[name].unit
        return f"{name} ({unit})" if unit else name

    def with_variable(
        self, name: str, values: np.ndarray, variable: Variable, filled: np.ndarray | None = None
    ) -> Self:
        marks = {known: mask for known, mask in self.filled.items() if known != name}
        if filled is not None:
            marks[name] = filled
        frame = self.frame.assign(**{name: values})
        return replace(self, frame=frame, variables={**self.variables, name: variable}, filled=marks)

    def attribute(self, name: str, default: float | None) -> np.ndarray:
        """A number that belongs to each row's series: from its column, else the site table, else the default."""
        series = self.frame["series"]
        own = pd.Series(self.measured_or_nan(name), series.index)
        if own.notna().any():
            own = own.groupby(series).ffill().fillna(own.groupby(series).bfill())
        if name in self.sites:
            own = own.fillna(series.map(self.sites[name]).astype(float))
        return own.fillna(np.nan if default is None else default).to_numpy()

    def select(self, kept: np.ndarray) -> Self:
        """Whole series, or one stretch of each."""
        filled = {name: marks[kept] for name, marks in self.filled.items()}
        return replace(
            self, frame=self.frame[kept].reset_index(drop=True), rows=self.rows[kept], filled=filled
        )

    def with_note(self, note: str) -> Self:
        return replace(self, notes=(*self.notes, note))

    def digest(self) -> str:
        """A fingerprint of the content, the same however the file was compressed or named."""
        digest = hashlib.sha256(self.time.as_unit("s").asi8.tobytes())
        digest.update(repr(self.series if len(self.series) > 1 else []).encode())
        # Derived variables add nothing, and their last bits depend on the processor.
        for name in sorted(name for name, variable in self.variables.items() if not variable.derived_from):
            digest.update(name.encode())
            for values in (self.values(name), self.measured(name)):
                digest.update(np.nan_to_num(values, nan=np.inf).tobytes())
        return digest.hexdigest()[:32]
