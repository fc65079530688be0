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


def _flag(part: ParsedTable, column: str, *meanings: str) -> tuple[Flag, str] | None:
    """The first rule for such a flag, and the flag's column. A column means what the first rule that names it says."""
    claimed = set()
    for rule in (*part.sheet.format.flags, *plain().flags):
        if not (match := re.fullmatch(rule.of, key(column))):
            continue
        found = (
            part.after(column)
            if rule.flag == "next"
            else part.any_by_key.get(rule.flag.format(*match.groups()))
        )
        if not found or found == column or found in claimed:
            continue
        if rule.means in meanings and (rule.when or found in part.columns.numbers):
            return rule, found
        claimed.add(found)
    return None


def _says(part: ParsedTable, rule: Flag, flag: str) -> np.ndarray:
    if flag not in part.columns.numbers:
        return part.sheet.frame[flag].astype("str").str.contains(rule.when, na=False).to_numpy(bool)
    values = part.columns.numbers[flag]
    return np.isin(
        values, [code for code in np.unique(values[np.isfinite(values)]) if re.search(rule.when, f"{code:g}")]
    )


def filled_marks(part: ParsedTable, column: str, max_fill_flag: int) -> np.ndarray | None:
    """Which values of the column were not measured, or None if nothing says so."""
    format, present = part.sheet.format, np.isfinite(part.columns.numbers[column])
    if found := _flag(part, column, "filled", "measured share", "estimated"):
        rule, flag = found
        if rule.means == "estimated":
            return present & _says(part, rule, flag)
        if rule.means == "measured share" and part.step_seconds >= DAY:
            return present & (part.columns.numbers[flag] < MIN_DAILY_QUALITY)
        return present & (part.columns.numbers[flag] > max_fill_flag)
    if re.search(r"_(f|era)($|_)", key(column)):
        known = identify(column, format)
        if format.networked or (known and known[1][0]) or unfilled(column) in part.by_key:
            return present
    return None


def suspect_marks(part: ParsedTable, column: str) -> np.ndarray | None:
    """Which values their provider does not stand by."""
    found = _flag(part, column, "suspect")
    return np.isfinite(part.columns.numbers[column]) & _says(part, *found) if found else None


def failed_tests(part: ParsedTable, column: str, max_flag: int | None) -> tuple[np.ndarray, bool] | None:
    """Which values have too poor a turbulence flag, and whether they are to be dropped."""
    if not (found := _flag(part, column, "turbulence")):
        return None
    rule, flag = found[0], part.columns.numbers[found[1]]
    worst = np.fmax.reduce(flag)
    limit = _WORST_KEPT.get(rule.classes or (9 if worst > 5 else 5 if worst > 2 else 3), 1)
    failed = np.isfinite(part.columns.numbers[column]) & (flag > (limit if max_flag is None else max_flag))
    return failed, max_flag is not None or rule.drop
