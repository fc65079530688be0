"""Numbers as people write them, and the codes that stand for none."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from fluxml.io.format import look_up, plain
from fluxml.io.raw_table import RawTable
from fluxml.io.variables.vocabulary import QUANTITIES, identify

MISSING_CODES = [-999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -9999.99, -99999, -999999]
# These could be readings, so they count as missing only where nothing in the column comes near them.
LONE_CODES = [-99, -99.9, -99.99, 999.9, 6999, 7999, 9999, 9999.9, 32766, 99999, 999999]
MAX_UNREADABLE = 0.05

_NOTHING = re.compile(
    r"[-–—.?*/\\]*|n/?a|n\.[ad]\.|nd|<na>|[-+]?(nan|inf|infinity)|null|none|missing|m|#.*|缺测|缺失|\((d|s|x|z|na)\)"
    r"|ice|eqp|ssn|dis|mnt|bkw|rat|fld|dry|zfl",  # why a USGS gauge has no value
    re.IGNORECASE,
)
_TRACE = r"(?i)^\s*(t|tr|trace|微量)\s*$"
_PERCENT_SIGN = r"(\d)\s*%\s*$"
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WRITTEN = {
    ".": re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d{1,3}([ ']\d{3})+|\d+|(?=\.\d))(\.\d*)?([eEdD][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d{1,3}([ ']\d{3})+|\d+|(?=,\d))(,\d*)?([eEdD][-+]?\d+)?"),
}


@dataclass
class Columns:
    """A raw table's columns by what they hold. `faults` says why one cannot be used as numbers."""

    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)


class Numbers(NamedTuple):
    """A column's `values`, which cells are `unreadable`, and whether its decimal mark had to be `assumed`."""

    values: np.ndarray
    unreadable: np.ndarray
    assumed: bool


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that more of the cells need, or nothing. 1,234 can be read with either."""
    votes = 0
    for cell in cells:
        if ("." in cell or "," in cell) and not _EITHER.fullmatch(cell):
            votes += bool(_WRITTEN["."].fullmatch(cell)) - bool(_WRITTEN[","].fullmatch(cell))
    if votes == 0:
        return ""
    return "." if votes > 0 else ","


def sort_columns(raw: RawTable, names: Iterable[str], codes: Sequence[float]) -> Columns:
    columns = Columns()
    for name in names:
        if raw.frame[name].dtype.kind == "O":
            _rewrite_cells(raw, name)
        values = _numbers(raw, name, columns)
        if values is not None and not (re.fullmatch(r"column \d+", name) and np.isnan(values).all()):
            columns.numbers[name] = _without_codes(raw, name, _decoded(raw, name, values), codes)
    return columns


def parse_numbers(column: pd.Series, decimal: str = "") -> Numbers:
    if column.dtype.kind in "fiub":
        return Numbers(column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool), False)
    codes, cells = pd.factorize(column)
    texts = {at: _plain(cell) for at, cell in enumerate(cells.tolist()) if isinstance(cell, str)}
    mark = decimal_mark(texts.values()) or decimal
    written = _WRITTEN[mark or "."]
    separators = {".": "", ",": "."} if mark == "," else {",": ""}
    to_python = str.maketrans({" ": "", "'": "", "d": "e", "D": "e"} | separators)
    # One more than there are distinct cells, for the code -1 of the empty ones.
    values = np.full(len(cells) + 1, np.nan)
    unreadable = np.zeros(len(cells) + 1, bool)
    assumed = False
    for at, cell in enumerate(cells.tolist()):
        if at not in texts:
            unreadable[at] = not hasattr(cell, "__float__")
            values[at] = np.nan if unreadable[at] else float(cell)
        elif written.fullmatch(texts[at]):
            values[at] = float(texts[at].translate(to_python))
            assumed |= not mark and "," in texts[at]
        else:
            unreadable[at] = not _NOTHING.fullmatch(texts[at])
    return Numbers(values[codes], unreadable[codes], assumed)


def _rewrite_cells(raw: RawTable, name: str) -> None:
    """A trace of rain is 0, and a column in per cent may have the sign in each cell, as a spreadsheet saves it."""
    known = identify(name, raw.format)
    variable = known.variable if known else ""
    usual_unit = QUANTITIES[variable].unit if variable in QUANTITIES else ""
    column = raw.frame[name]
    if variable in ("P", "rain"):
        raw.frame = raw.frame.assign(**{name: column.replace(_TRACE, "0", regex=True)})
    elif raw.units.get(name, usual_unit) == "%":
        raw.frame = raw.frame.assign(**{name: column.replace(_PERCENT_SIGN, r"\1", regex=True)})


def _plain(cell: str) -> str:
    """Full-width digits, and minus signs as typographers and accountants write them."""
    text = unicodedata.normalize("NFKC", cell).strip().lstrip("'").replace("−", "-")
    negative = text.endswith((")", "-")) and re.fullmatch(r"\(([\d.,]+)\)|([\d.,]*\d)-", text)
    return f"-{negative[1] or negative[2]}" if negative else text


def _numbers(raw: RawTable, name: str, columns: Columns) -> np.ndarray | None:
    column = raw.frame[name]
    try:
        values, unreadable, assumed = parse_numbers(column, raw.decimal)
    except (TypeError, OverflowError):
        columns.faults[name] = f"{raw.source}: the column '{name}' holds lists, mappings or endless numbers."
        return None
    if assumed:
        first = int(np.argmax(column.astype(str).str.contains(",")))
        columns.faults[name] = (
            f"{raw.place(first)}: the comma in '{column.iloc[first]}' of the column '{name}' could mark "
            "decimals or thousands. Add --set data.decimal=comma or --set data.decimal=point."
        )
        return None
    if not unreadable.any():
        return values
    first = int(np.argmax(unreadable))
    count = int(unreadable.sum())
    good = int(np.isfinite(values).sum())
    found = f"{raw.place(first)}: '{str(column.iloc[first])[:60]}' in the column '{name}' is not a number"
    if count <= max(1, MAX_UNREADABLE * good) and good:
        raw.notes.append(f"{found}. Such cells ({count:,}) count as missing.")
        return values
    columns.faults[name] = f"{found}, and there are {count:,} such cells. Correct or empty them."
    if count > good:
        columns.texts.append(name)
    return None


def _decoded(raw: RawTable, name: str, values: np.ndarray) -> np.ndarray:
    format = raw.format
    own = [float(raw.facts["missing"])] if "missing" in raw.facts else []
    if missing := [*(look_up(format.missing, name) or []), *own]:
        values = np.where(np.isin(values, missing), np.nan, values)
    if trace := look_up(format.trace, name) or look_up(plain().trace, name):
        values = np.where(np.isin(values, trace), 0, values)
    for prefix in look_up(format.prefixes, name) or []:
        values = np.where((values >= prefix) & (values < prefix + 1000), values - prefix, values)
    return values


def _without_codes(raw: RawTable, name: str, values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for code in sorted([*MISSING_CODES, *codes, -np.inf, np.inf]):
        if low <= code <= high and (coded := values == code).any():
            values = np.where(coded, np.nan, values)
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for code in (low, high):
        if code not in LONE_CODES:
            continue
        rest = np.where(values == code, np.nan, values)
        if np.fmax.reduce(rest / code) < 0.5:
            values = rest
            raw.notes.append(f"{code:g} in the column '{name}' is taken as a missing-value code.")
    return values
