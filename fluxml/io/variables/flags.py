"""What a file's flags say of a column: which values are gap-filled, suspect, or fail the turbulence tests."""

import re

import numpy as np

from fluxml.data.names import key
from fluxml.data.table import DAY
from fluxml.io.format import Flag, plain
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.variables.vocabulary import identify, unfilled

MIN_DAILY_QUALITY = 0.8
_WORST_KEPT = {3: 1, 5: 4, 9: 6}  # by the number of classes


def _flag(parsed: ParsedTable, column: str, *meanings: str) -> tuple[Flag, str] | None:
    """The first rule that gives the column a flag with one of these meanings, and the flag's column.

    A flag's column that an earlier rule has given another meaning is not taken.
    """
    claimed = set()
    for rule in (*parsed.raw.format.flags, *plain().flags):
        if not (match := re.fullmatch(rule.of, key(column))):
            continue
        found = (
            parsed.after(column)
            if rule.flag == "next"
            else parsed.any_by_key.get(rule.flag.format(*match.groups()))
        )
        if not found or found == column or found in claimed:
            continue
        if rule.means in meanings and (rule.when or found in parsed.columns.numbers):
            return rule, found
        claimed.add(found)
    return None


def _says(parsed: ParsedTable, rule: Flag, flag: str) -> np.ndarray:
    if flag not in parsed.columns.numbers:
        return parsed.raw.frame[flag].astype("str").str.contains(rule.when, na=False).to_numpy(bool)
    values = parsed.columns.numbers[flag]
    codes = np.unique(values[np.isfinite(values)])
    return np.isin(values, [code for code in codes if re.search(rule.when, f"{code:g}")])


def filled_marks(parsed: ParsedTable, column: str, max_fill_flag: int) -> np.ndarray | None:
    """Which values of the column were not measured, or None if nothing says so."""
    format = parsed.raw.format
    present = np.isfinite(parsed.columns.numbers[column])
    if found := _flag(parsed, column, "filled", "measured share", "estimated"):
        rule, flag = found
        if rule.means == "estimated":
            return present & _says(parsed, rule, flag)
        if rule.means == "measured share" and parsed.step_seconds >= DAY:
            return present & (parsed.columns.numbers[flag] < MIN_DAILY_QUALITY)
        return present & (parsed.columns.numbers[flag] > max_fill_flag)
    if re.search(r"_(f|era)($|_)", key(column)):
        known = identify(column, format)
        if format.networked or (known and known.rank.last_resort) or unfilled(column) in parsed.by_key:
            return present
    return None


def suspect_marks(parsed: ParsedTable, column: str) -> np.ndarray | None:
    """Which values their provider does not stand by."""
    found = _flag(parsed, column, "suspect")
    return np.isfinite(parsed.columns.numbers[column]) & _says(parsed, *found) if found else None


def failed_tests(parsed: ParsedTable, column: str, max_flag: int | None) -> tuple[np.ndarray, bool] | None:
    """Which values have too poor a turbulence flag, and whether they are to be dropped."""
    if not (found := _flag(parsed, column, "turbulence")):
        return None
    rule, flag_column = found
    flag = parsed.columns.numbers[flag_column]
    limit = _WORST_KEPT.get(rule.classes or _classes(flag), 1)
    failed = np.isfinite(parsed.columns.numbers[column]) & (flag > (limit if max_flag is None else max_flag))
    return failed, max_flag is not None or rule.drop


def _classes(flag: np.ndarray) -> int:
    """How many classes a turbulence flag has, as its worst value shows."""
    worst = np.fmax.reduce(flag)
    if worst > 5:
        return 9
    return 5 if worst > 2 else 3
