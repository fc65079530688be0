"""A sheet on its way into the table."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fluxml.data.names import key
from fluxml.io.numbers import Columns
from fluxml.io.raw_table import RawTable
from fluxml.io.stamps import Stamps


@dataclass(eq=False)
class ParsedTable:
    """`codes` is each row's series and `at` its row in the table, once those are known."""

    sheet: RawTable
    stamps: Stamps
    columns: Columns
    codes: np.ndarray = field(init=False)
    at: np.ndarray = field(init=False)

    @cached_property
    def in_order(self) -> bool:
        return bool((np.diff(self.at) > 0).all())

    @cached_property
    def by_key(self) -> dict[str, str]:
        """The columns of numbers; of those that share a key, the first."""
        return {key(column): column for column in reversed(self.columns.numbers)}
