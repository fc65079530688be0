"""Finding the header among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from fluxml.data.names import key, split_unit, tidy
from fluxml.data.options import DataOptions
from fluxml.data.units import is_unit, stated
from fluxml.io.format import Format, recognise
from fluxml.io.time.columns import DATE_LIKE, time_roles, years_across

HEAD_ROWS = 1000
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MAX_BETWEEN = 4  # rows of units and descriptions under the names


class Score(NamedTuple):
    """How well a row would do as the header. Scores compare field by field, and higher is better."""

    names_a_time: bool = True
    distinct_names: int = 0
    minus_numbers: int = 0  # how many of its cells are numbers, negated


class _Candidate(NamedTuple):
    """A row that is the header if data follows it. Its time columns are at `times`."""

    at: int
    score: Score
    times: list[int]
    years_across: bool = False

    def has_time_in(self, cells: list[str]) -> bool:
        """Whether a later row has a time, or a year's value, where this one names it."""
        fits = _NUMBER.fullmatch if self.years_across else _is_time
        return any(fits(cells[at]) for at in self.times if at < len(cells))


@dataclass(frozen=True)
class Header:
    """`rows` are the rows that were looked at. The names are in row `at`; the data starts at `data_at`."""

    rows: list[list[str]]
    at: int
    data_at: int
    score: Score = field(default_factory=Score)
    lines_above: int | None = None  # the file's lines above its data, if `rows` are not the file's own

    @property
    def first_line(self) -> int:
        return self.data_at if self.lines_above is None else self.lines_above

    @property
    def columns(self) -> list[str]:
        """Tidy and distinct names."""
        cells = _uncommented(self.rows[self.at])
        while cells and not cells[-1]:
            cells.pop()
        return distinct(cells)

    @property
    def title(self) -> str:
        return "\n".join("\t".join(row) for row in self.rows[: self.at])

    @property
    def between(self) -> list[dict[str, str]]:
        """The rows under the names, unless they only repeat them."""
        rows = [list(map(stated, row)) for row in self.rows[self.at + 1 : self.data_at]]
        return [dict(zip(self.columns, row, strict=False)) for row in rows if row[:3] != self.columns[:3]]

    def format(self, options: DataOptions) -> Format:
        return recognise(options, self.columns, self.title, self.rows[self.data_at :])

    def units(self, format: Format) -> dict[str, str]:
        """From the row under the names that is most like units, or else the names themselves, or the title."""
        row = max(self.between, key=lambda cells: sum(map(is_unit, cells.values())), default={})
        below = row if format.units_row and any(map(is_unit, row.values())) else {}
        inline = {column: unit for column in self.columns if (unit := split_unit(column)[1])}
        legend = re.finditer(format.legend, self.title) if format.legend else []
        in_title = {each["name"]: each["unit"] for each in legend}
        return in_title | inline | {column: unit for column, unit in below.items() if unit}


def distinct(cells: Iterable[str]) -> list[str]:
    names = []
    seen: Counter[str] = Counter()
    for number, cell in enumerate(cells, 1):
        name = tidy(cell) or f"column {number}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}.{seen[name] - 1}")
    return names


def is_data(cells: Sequence[str]) -> bool:
    """Whether a row has a date, or numbers in half its cells."""
    full = [cell for cell in cells if cell]
    if not full or full[0].startswith("# "):
        return False
    return any(map(DATE_LIKE.match, full)) or 2 * _numbers(full) >= len(full)


def find_header(source: Iterable[Sequence[str]], named: Sequence[str] = ()) -> Header | None:
    """The row of names that stands just above data. Naming a time counts most, then having many names."""
    rows: list[list[str]] = []
    candidates: list[_Candidate] = []
    best: Header | None = None
    data_rows = 0  # in a row
    for at, row in enumerate(islice(source, HEAD_ROWS)):
        cells = [cell.strip() for cell in row]
        rows.append(cells)
        if not any(cells):
            continue
        years = {} if best and best.score.names_a_time else years_across(cells)
        holds_data = is_data(cells) and not years
        for candidate in candidates:
            holds_data = holds_data or candidate.has_time_in(cells)
            if holds_data and (best is None or candidate.score > best.score):
                best = Header(rows, candidate.at, at, candidate.score)
        data_rows = data_rows + 1 if holds_data else 0
        if best and data_rows >= (50 if best.score.names_a_time else 200):
            break
        candidates = [] if holds_data else candidates[-_MAX_BETWEEN:]
        if years:
            times = [cells.index(year) for year in years]
            candidates.append(_Candidate(at, Score(distinct_names=len(cells)), times, years_across=True))
        elif not any(map(DATE_LIKE.match, cells)) and (found := _as_names(at, cells, named, holds_data)):
            candidates.append(found)
    return best


def _as_names(at: int, cells: list[str], named: Sequence[str], holds_data: bool) -> _Candidate | None:
    names = _uncommented(cells)
    words = [name for name in names if not _NUMBER.fullmatch(name)]
    roles = time_roles(words)
    wanted = {key(name) for name in named} | {key(name) for role, name in roles.items() if role != "zone"}
    times = [i for i, name in enumerate(names) if name in words and key(name) in wanted] if wanted else []
    if len(names) < 2 or (not times and (holds_data or cells[0].startswith("#"))):
        return None
    return _Candidate(at, Score(bool(times), len(set(names) - {""}), len(words) - len(names)), times)


def _is_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and len(cell) >= 4


def _numbers(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _uncommented(cells: list[str]) -> list[str]:
    return [cells[0].lstrip("# "), *cells[1:]] if cells else []
