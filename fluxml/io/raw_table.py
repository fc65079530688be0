"""One table as it stands in a file, before its times and variables are understood."""

import re
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from fluxml.data.names import key
from fluxml.errors import InputError
from fluxml.io.formats import Format
from fluxml.io.header import Header

WORKSHEET = ", sheet "  # between a workbook's path and its worksheet's name


class NoTableError(InputError):
    """A file or worksheet holds no table of times. Among several in a folder, it is passed over."""

    def __init__(self, source: str) -> None:
        super().__init__(
            f"{source} holds no table with a time. It needs a row of column names and rows of data under "
            "it. Call the time's column 'time', or name it with --set data.time=COLUMN."
        )
        self.source = source


@dataclass
class RawTable:
    """The index of `frame` is each row's number in the source. `decimal` is empty if nothing shows it."""

    source: str
    stem: str
    frame: pd.DataFrame
    format: Format
    units: dict[str, str]
    site: str = ""
    decimal: str = ""
    row_word: str = "row"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def under(cls, header: Header, source: str, stem: str, frame: pd.DataFrame) -> Self:
        format = header.format
        site = re.search(format.site, header.title) if format.site else None
        return cls(source, stem, frame, format, header.units, site.group(1) if site else "")

    @property
    def file(self) -> str:
        return self.source.partition(WORKSHEET)[0]

    def place(self, position: int) -> str:
        return f"{self.source}, {self.row_word} {self.frame.index[position]}"

    def column(self, name: str) -> str | None:
        """The column that a user means by `name`."""
        if name in self.frame:
            return name
        return next((column for column in self.frame if key(column) == key(name)), None)
