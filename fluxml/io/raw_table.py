"""One table as it stands in a file, before its times and variables are understood."""

import re
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from fluxml.data.names import key
from fluxml.errors import InputError
from fluxml.io.format import Format
from fluxml.io.text.header import Header

WORKSHEET = ", sheet "  # between a workbook's path and its worksheet's name


class NoTableError(InputError):
    """A file or worksheet holds no table of times. Among several in a folder, it is passed over."""

    def __init__(self, source: str) -> None:
        super().__init__(
            f"{source} holds no table with a time. It needs a row of column names and rows of data under "
            "it. Call the time's column 'time', or name it with --set data.time=COLUMN."
        )
        self.note = f"{source} holds no table with a time and was passed over."


@dataclass
class RawTable:
    """The index of `frame` is each row's number in the source. `decimal` is empty if nothing shows it.

    `facts` are what the title says of the whole table, and `places` what it says of each station that it lists.
    `labels` are the columns that tell rows apart, if the table had another shape.
    """

    source: str
    stem: str
    frame: pd.DataFrame
    format: Format
    units: dict[str, str]
    title: str = ""
    spellings: dict[str, str] = field(default_factory=dict)  # the row under the names
    facts: dict[str, str] = field(default_factory=dict)
    places: list[dict[str, str]] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    decimal: str = ""
    row_word: str = "row"
    notes: list[str] = field(default_factory=list)

    @classmethod
    def under(cls, header: Header, format: Format, source: str, stem: str, frame: pd.DataFrame) -> Self:
        if format.no_data:
            raise NoTableError(source)
        found = format.facts("\n".join([header.title, *header.columns]))
        places = [each for each in found if "site" in each and len(each) > 1]
        facts = {name: text for each in reversed(found) if each not in places for name, text in each.items()}
        if format.site_in_name and (site := re.search(format.site_in_name, stem)):
            facts["site"] = site[1]
        units = header.units(format)
        if format.ignore:
            frame = frame.drop(columns=[name for name in frame if re.fullmatch(format.ignore, key(name))])
        if "parameter" in facts:
            frame = frame.rename(columns={"value": facts["parameter"]})
            if "unit" in facts:
                units[facts["parameter"]] = facts["unit"]
        spellings = next(iter(header.between), {})
        return cls(source, stem, frame, format, units, header.title, spellings, facts, places)

    @property
    def site(self) -> str:
        return self.facts.get("site", "")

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
