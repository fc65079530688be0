"""A raw table whose times and numbers have been read."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fluxml.data.names import key
from fluxml.io.raw_table import RawTable
from fluxml.io.text.numbers import Columns
from fluxml.io.time.stamps import Stamps


@dataclass(eq=False)
class ParsedTable:
    """`codes` is each row's series and `at` its row in the table, once those are known.

    `step_seconds` is the usual length of the rows' own intervals, and `lengths` that of each.
    """

    raw: RawTable
    stamps: Stamps
    columns: Columns
    codes: np.ndarray = field(init=False)
    at: np.ndarray = field(init=False)
    step_seconds: float = field(init=False)
    lengths: float | np.ndarray = field(init=False)

    @cached_property
    def in_order(self) -> bool:
        return bool((np.diff(self.at) > 0).all())

    @cached_property
    def series_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.codes)))

    @cached_property
    def by_key(self) -> dict[str, str]:
        """The columns of numbers; of those that share a key, the first."""
        return {key(column): column for column in reversed(self.columns.numbers)}

    @cached_property
    def any_by_key(self) -> dict[str, str]:
        """The same, with the columns that cannot be read as numbers."""
        return {key(column): column for column in self.columns.faults} | self.by_key

    def after(self, column: str) -> str | None:
        """The next column to the right."""
        columns = list(self.raw.frame)
        return next(iter(columns[columns.index(column) + 1 :]), None)

    def is_empty(self) -> np.ndarray:
        """The rows that hold no number."""
        return sum(map(np.isfinite, self.columns.numbers.values()), np.zeros(len(self.codes))) == 0

    def keep(self, rows: np.ndarray) -> None:
        self.raw.frame = self.raw.frame[rows]
        self.codes = self.codes[rows]
        self.stamps.seconds = self.stamps.seconds[rows]
        self.columns.numbers = {name: values[rows] for name, values in self.columns.numbers.items()}
