"""File formats, each a YAML description of what it adds to a plain table. docs/formats.md explains the keys.

Patterns match whole column keys (see `names.key`).
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import AfterValidator

from fluxml.data.names import key
from fluxml.data.options import DataOptions
from fluxml.errors import InputError, suggest
from fluxml.settings import Settings

T = TypeVar("T")
PLAIN = "table"
_ENOUGH_ROWS = 10  # to see that a column holds only whole numbers


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as failure:
        raise ValueError(f"it is no regular expression ({failure})") from None
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
Role = Literal[
    "start", "end", "middle", "stamp", "date", "time", "year", "month", "day", "doy", "hour", "minute"
]


class Flag(Settings):
    """`flag` is the key of the flag's column, made from the groups of `of`, or `next` for the column after it."""

    of: Pattern = "(.*)"
    flag: str
    means: Literal["filled", "measured share", "turbulence", "estimated", "suspect"]
    when: Pattern = ""  # for `estimated` and `suspect`: is found in the flag
    classes: int | None = None  # of a turbulence flag: 3 for 0-1-2, 5 or 9; by default, as its values show
    drop: bool = False  # whether fluxes of the worst turbulence classes are dropped by default


class Long(Settings):
    """A table with a row for each time and parameter."""

    parameter: list[Pattern]  # columns that together name it
    value: Pattern
    unit: Pattern = "units?"
    parts: Pattern = "(?P<name>.*)"  # of a parameter's text: its `name`, `unit` and `series`
    keep: dict[Pattern, Pattern] = {}  # only the rows whose cells match


class Format(Settings):
    format_version: Literal[1] = 1
    name: str
    rank: int = 0  # of the formats that fit, the lowest wins

    marks: list[Pattern] = []  # each matches some column
    starts: list[Pattern] = []  # match the first columns, in order
    title: Pattern = ""  # is found in the rows above the header
    whole_numbers: Pattern = ""  # these columns hold no fractions
    no_data: bool = False  # such a file only describes others

    # Of a file without a header, whose data begins at a line that matches `first_row`.
    columns: list[str] = []
    first_row: Pattern = ""
    table_start: str = ""  # a file that has this text near its top may hold several tables,
    table_end: Pattern = ""  # each of which ends with this
    units_row: bool = True  # False: what stands under the header is something else
    about: list[Pattern] = []  # their named groups find facts in the title and the header
    legend: Pattern = ""  # finds each column's `name` and `unit` in the title
    site_in_name: Pattern = ""  # finds the station in the file's name

    time: dict[Role, Pattern] = {}
    stamps_end: bool = False
    day_first: bool | None = None
    utc_offset: float | None = None  # of times of day
    series: list[Pattern] = []
    long: Long | None = None

    ignore: Pattern = ""
    names: dict[Pattern, str] = {}  # column: variable
    only_names: bool = False  # the common aliases mean something else here
    continued: bool = False  # several columns of a variable are one record
    units: dict[Pattern, str] = {}  # where the file states none
    daily_units: dict[Pattern, str] = {}  # the same, for steps of a day or more
    networked: bool = False  # FLUXNET's units and qualifiers hold
    wind_height: float | None = None
    missing: dict[Pattern, list[float]] = {}
    trace: dict[Pattern, list[float]] = {}  # codes for an amount too small to measure
    prefixes: dict[Pattern, list[float]] = {}  # thousands that are added to a reading to tell its kind
    flags: list[Flag] = []

    def fits(self, keys: Sequence[str], title: str, rows: Sequence[Sequence[Any]]) -> bool:
        return (
            not self.columns
            and all(any(re.fullmatch(mark, name) for name in keys) for mark in self.marks)
            and len(keys) >= len(self.starts)
            and all(map(re.fullmatch, self.starts, keys))
            and bool(re.search(self.title, title))
            and (not self.whole_numbers or self._whole(keys, rows))
        )

    def facts(self, title: str) -> list[dict[str, str]]:
        found = (match.groupdict() for pattern in self.about for match in re.finditer(pattern, title))
        return [{name: text.strip() for name, text in each.items() if text} for each in found]

    def _whole(self, keys: Sequence[str], rows: Sequence[Sequence[Any]]) -> bool:
        chosen = [at for at, name in enumerate(keys) if re.fullmatch(self.whole_numbers, name)]
        cells = [str(row[at]) for row in rows for at in chosen if at < len(row)]
        return len(rows) >= _ENOUGH_ROWS and not any(re.search(r"[.,]\d*[1-9]", cell) for cell in cells)


@cache
def built_in() -> list[Format]:
    texts = (
        file.read_text(encoding="utf-8")
        for file in sorted(Path(__file__).with_name("formats").glob("*.yaml"))
    )
    found = [Format.parse(each) for text in texts for each in yaml.load_all(text, yaml.CSafeLoader)]
    return sorted(found, key=lambda format: format.rank)


def plain() -> Format:
    """The format of a plain table. Its flags and its long tables hold for every other format too."""
    return built_in()[-1]


def offered(options: DataOptions) -> list[Format]:
    """The formats that a file may have."""
    if not options.format:
        return built_in()
    found = [format for each in options.format for format in _meant(each)]
    return sorted(found, key=lambda format: format.rank)


def recognise(
    options: DataOptions, columns: Iterable[str], title: str = "", rows: Sequence[Sequence[Any]] = ()
) -> Format:
    """`title` holds the rows above the header, with tabs between their cells. A format that is named is taken."""
    keys = [key(column) for column in columns]
    formats = offered(options)
    return next((format for format in formats if format.fits(keys, title, rows)), formats[-1])


def portable(options: DataOptions) -> list[str | dict[str, Any]]:
    """`data.format` with a user's own descriptions written out, for a model to keep."""
    kept: list[str | dict[str, Any]] = []
    for given in options.format:
        if _built_in_called(given):
            kept.append(given)
        else:
            kept += [
                given if format in built_in() else format.model_dump(exclude_defaults=True)
                for format in _meant(given)
            ]
    return kept


def look_up(patterns: Mapping[str, T], column: str) -> T | None:
    return next((value for pattern, value in patterns.items() if re.fullmatch(pattern, key(column))), None)


def matching(pattern: str, columns: Iterable[str]) -> str | None:
    return next((column for column in columns if re.fullmatch(pattern, key(column))), None)


def _built_in_called(given: str | dict[str, Any]) -> list[Format]:
    return [format for format in built_in() if isinstance(given, str) and key(format.name) == key(given)]


def _meant(given: str | dict[str, Any]) -> list[Format]:
    if isinstance(given, dict):
        return [Format.parse(given, "data.format")]
    if known := _built_in_called(given):
        return known
    path = Path(given).expanduser()
    try:
        documents = list(yaml.safe_load_all(path.read_bytes()))
    except OSError:
        names = {format.name for format in built_in()}
        raise InputError(
            f"data.format: '{given}' is neither a format nor a file. {suggest(given, names)}"
        ) from None
    except yaml.YAMLError as failure:
        raise InputError(f"{path} is not valid YAML: {failure}") from None
    if not documents or not all(isinstance(each, dict) for each in documents):
        raise InputError(f"{path} must hold the keys of a format, such as 'names' and 'units'.")
    return [Format.parse({"name": path.stem} | each, str(path)) for each in documents]
