"""Finding the header among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fluxml.data.names import key, split_unit, tidy
from fluxml.data.options import DataOptions
from fluxml.data.units import is_unit, stated
from fluxml.io.format import Format, recognise
from fluxml.io.time.columns import DATE_LIKE, time_roles, years_across

HEAD_ROWS = 1000
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
_MAX_BETWEEN = 4  # rows of units and descriptions under the names


@dataclass(frozen=True)
class Header:
    """`rows` are the rows that were looked at. The names are in row `at`; the data starts at `data_at`."""

    rows: list[list[str]]
    at: int
    data_at: int
    score: tuple[bool, int, int]
    lines_above: int | None = None  # the data, where `rows` are not the file's own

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
        return (
            {each["name"]: each["unit"] for each in legend} | inline | {k: v for k, v in below.items() if v}
        )


def distinct(cells: Iterable[str]) -> list[str]:
    names, seen = [], Counter[str]()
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
    waiting: list[tuple[int, tuple[bool, int, int], list[int]]] = []
    best, run, of_years = None, 0, set()
    for at, raw in zip(range(HEAD_ROWS), source, strict=False):
        cells = [cell.strip() for cell in raw]
        rows.append(cells)
        if not any(cells):
            continue
        across = {} if best and best.score[0] else years_across(cells)
        data = is_data(cells) and not across
        for start, score, times in waiting:
            is_wanted = _NUMBER.fullmatch if start in of_years else _is_time
            timed = any(is_wanted(cells[i]) for i in times if i < len(cells))
            if (data or timed) and (best is None or score > best.score):
                best = Header(rows, start, at, score)
            data = data or timed
        run = run + 1 if data else 0
        if best and run >= (50 if best.score[0] else 200):
            break
        waiting = [] if data else waiting[-_MAX_BETWEEN:]
        if across:
            of_years.add(at)
            waiting.append((at, (True, len(cells), 0), list(map(cells.index, across))))
        elif not any(map(DATE_LIKE.match, cells)) and (candidate := _as_names(cells, named, data)):
            waiting.append((at, *candidate))
    return best


def _as_names(
    cells: list[str], named: Sequence[str], data: bool
) -> tuple[tuple[bool, int, int], list[int]] | None:
    """How well a row would do as the header, and where its time columns are."""
    names = _uncommented(cells)
    words = [name for name in names if not _NUMBER.fullmatch(name)]
    roles = time_roles(words)
    wanted = {key(name) for name in named} | {key(name) for role, name in roles.items() if role != "zone"}
    times = [i for i, name in enumerate(names) if name in words and key(name) in wanted] if wanted else []
    if len(names) < 2 or (not times and (data or cells[0].startswith("#"))):
        return None
    return (bool(times), len(set(names) - {""}), len(words) - len(names)), times


def _is_time(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and len(cell) >= 4


def _numbers(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _uncommented(cells: list[str]) -> list[str]:
    return [cells[0].lstrip("# "), *cells[1:]] if cells else []
