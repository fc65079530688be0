"""What a file's flags say of a column: which values are gap-filled, and which fail the turbulence tests."""

import re

import numpy as np

from fluxml.data.names import key
from fluxml.data.table import DAY
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.vocabulary import identify, unfilled

MIN_DAILY_QUALITY = 0.8
_POSITION = r"(.*?)((?:_\d+_\d+_\w+)?)"
# From the parts of a column's key to the key of its flag.
_FILL_FLAGS = [
    (_POSITION, "{0}{1}_qc"),
    (_POSITION, "{0}_qc{1}"),
    (r"(.*_f)", "{0}qc"),
    (r"(le|h)_corr(_\d+)?", "{0}_f_mds_qc"),
    (r"(?:gpp|reco)_[nd]t_(.*)", "nee_{0}_qc"),
]
_TEST_FLAGS = [(_POSITION, "{0}_ssitc_test{1}"), (r"(.*)", "qc_{0}"), (r"(.*)", "qf_{0}"), ("et", "qc_le")]


def _flag(part: ParsedTable, column: str, rules: list[tuple[str, str]]) -> np.ndarray | None:
    for pattern, template in rules:
        match = re.fullmatch(pattern, key(column))
        if match and (flag := part.by_key.get(template.format(*match.groups()))):
            return part.columns.numbers[flag]
    return None


def filled_marks(
    part: ParsedTable, column: str, max_fill_flag: int, step_seconds: float
) -> np.ndarray | None:
    """Which values of the column were not measured, or None if nothing says so."""
    format, present = part.sheet.format, np.isfinite(part.columns.numbers[column])
    if (flag := _flag(part, column, _FILL_FLAGS)) is not None:
        if format.name in ("FLUXNET2015", "ICOS") and step_seconds >= DAY:  # the share of good half-hours
            return present & (flag < MIN_DAILY_QUALITY)
        return present & (flag > max_fill_flag)
    if f"{column}_cd" in part.columns.texts:  # USGS marks estimated values with an e
        return present & part.sheet.frame[f"{column}_cd"].str.contains("e", na=False).to_numpy(bool)
    if re.search(r"_(f|era)($|_)", key(column)):
        known = identify(column, format)
        if format.networked or (known and known[1][0]) or unfilled(column) in part.by_key:
            return present
    return None


def failed_tests(part: ParsedTable, column: str, max_flag: int | None) -> tuple[np.ndarray, bool] | None:
    """Which values have too poor a turbulence flag, and whether they are to be dropped."""
    flag = _flag(part, column, _TEST_FLAGS)
    if flag is None:
        return None
    default = part.sheet.format.max_test_flag
    nine_classes = np.fmax.reduce(flag) > 2  # Foken's 1 to 9, whose classes above 6 match flag 2
    limit = max_flag if max_flag is not None else 6 if nine_classes else default or 1
    return np.isfinite(part.columns.numbers[column]) & (
        flag > limit
    ), max_flag is not None or default is not None
