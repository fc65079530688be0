"""The site table: a row for each series, with its place, its clock and any other attributes."""

import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fluxml.data.names import key, tidy
from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.files.contents import ZIP, contents
from fluxml.io.text.encoding import as_utf8
from fluxml.io.text.numbers import MISSING_CODES
from fluxml.io.variables.non_inputs import canonical

_ABSENT = ["", "na", "nan", "n/a", "none", "-"]


def with_sites(table: Table, sites: str | list[dict[str, Any]] | None, all_or_some: bool = True) -> Table:
    """The table with its series' attributes. Without `all_or_some`, the site table may name none of them."""
    if sites is None:
        return table
    source = sites if isinstance(sites, str) else "data.sites"
    texts = _texts(sites)
    column, rows = _matched(texts, table.series, source)
    if not rows and all_or_some:
        raise InputError(
            f"No column of {source} names a series of {table.name}, such as '{table.series[0]}'. "
            "Give it a column with those names."
        )
    found = _typed(texts.drop(columns=column)).loc[list(rows.values())].set_axis(list(rows))
    for name, place in found.reindex(columns=list(Site.model_fields)).iterrows():
        Site.parse(place.dropna().to_dict(), f"{source}: {name}")
    files = (*table.files, Path(sites).expanduser().resolve()) if isinstance(sites, str) else table.files
    table = replace(table, sites=found.combine_first(table.sites) if len(table.sites) else found, files=files)
    if absent := [name for name in table.series if name not in rows]:
        table = table.with_note(f"{source} has no row for {', '.join(absent[:20])}.")
    return _on_own_clocks(table)


def _texts(sites: str | list[dict[str, Any]]) -> pd.DataFrame:
    cells = _cells(sites) if isinstance(sites, str) else _with_header_row(pd.DataFrame(sites))
    cells = cells.map(lambda cell: "" if pd.isna(cell) else tidy(str(cell)))
    filled = (cells != "").sum(axis=1)
    cells = cells[(filled > 0) & (filled > filled.max() / 2).cummax()]  # without empty rows and a title
    if len(cells) < 2:
        raise InputError("The site table needs a row of column names, and a row for each series.")
    names = [_column_name(header) for header in cells.iloc[0]]
    texts = cells.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)
    return texts.loc[:, ~texts.columns.duplicated()]


def _column_name(header: str) -> str:
    """A column of the place or the clock gets fluxml's name. Any other keeps its own."""
    for name in (key(header), canonical(header)):
        if name in Site.model_fields:
            return name
    return header


def _cells(path: str) -> pd.DataFrame:
    source, content = next(contents(Path(path).expanduser()))
    if content.startswith(ZIP):
        return pd.read_excel(io.BytesIO(content), header=None, dtype=str, engine="calamine")
    if content.startswith(b"PAR1"):
        return _with_header_row(pd.read_parquet(io.BytesIO(content)))
    text, _ = as_utf8(source, content, None)
    lines = text.decode().splitlines()
    separator = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
    return pd.DataFrame(csv.reader(lines, delimiter=separator))


def _with_header_row(frame: pd.DataFrame) -> pd.DataFrame:
    """The column names as the first row, as a text file has them."""
    return frame.T.reset_index().T


def _matched(texts: pd.DataFrame, series: list[str], source: str) -> tuple[str, dict[str, int]]:
    """The column that names most series, or a part of their names, and each series' row."""

    def plain(name: str) -> str:
        return key(name).lstrip("0")  # a spreadsheet drops the zeros before a gauge's number

    def rows_by(column: str) -> dict[str, int]:
        rows = {plain(name): row for row, name in texts[column].items() if name}
        found = {}
        for name in series:
            candidates = [plain(part) for part in [name, *name.split("/")]]
            if matches := [rows[each] for each in candidates if each in rows]:
                found[name] = matches[0]
        return found

    column = max(texts, key=lambda column: len(rows_by(column)))
    rows = rows_by(column)
    names = texts[column].map(plain)
    if repeated := set(rows.values()) & set(names.index[names.duplicated(keep=False)]):
        raise InputError(f"{source} has several rows for '{texts[column][min(repeated)]}'. Keep one.")
    return column, rows


def _typed(texts: pd.DataFrame) -> pd.DataFrame:
    """A column is of numbers if all that it holds are."""
    texts = texts.mask(texts.map(str.casefold).isin(_ABSENT))
    numbers = texts.apply(
        lambda own: pd.to_numeric(own.str.replace(",", ".").str.replace("−", "-"), errors="coerce")
    )
    numeric = texts.columns[(numbers.isna() == texts.isna()).all()]
    return texts.assign(**numbers[numeric].mask(numbers[numeric].isin(MISSING_CODES)).astype(float))


def _on_own_clocks(table: Table) -> Table:
    """Times that stated their zone have been moved to one clock. Each series goes on to its own."""
    common = table.conventions.utc_offset
    if common is None or "utc_offset" not in table.sites:
        return table
    shift = pd.to_timedelta(np.round(3600 * (table.attribute("utc_offset", common) - common)), "s")
    table = replace(table, frame=table.frame.assign(time=(table.time + shift).as_unit(table.time.unit)))
    return table.with_note("Each series' times were then moved to its clock in the site table.")
