"""Which columns hold the time."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from fluxml.data.names import key

# Each role's names, best first.
_NAMES = {
    "start": "timestamp_start time_start start_time",
    "end": "timestamp_end isodate time_end end_time",
    "middle": "timestamp_middle timestamp_mid time_mid",
    "stamp": "timestamp datetime date_time date/time time_stamp tmstamp datetime_utc timestamp_utc 日期时间 "
    "timestamp_1",
    "date": "date 日期 datum fecha date_utc yyyymmdd",
    "time": "time 时间 时刻 zeit uhrzeit heure hora time_utc hhmm hour_minute",
    "year": "year yr yyyy 年 年份 jahr",
    "month": "month mon mo mnth mth 月 月份 monat",
    "day": "day dy dd 日 tag",
    "doy": "doy day_of_year dayofyear jday yday julian_day 年积日 日序",
    "hour": "hour hr hh 时 小时 stunde",
    "minute": "minute min minutes 分 分钟",
    "second": "second sec 秒",
    "zone": "tz_cd",
}
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_LEADING = {"start", "end", "middle", "stamp", "date", "time", "year"}
_HINT = re.compile(
    r"(?<=[a-z\u4e00-\u9fff]),?_(utc.*|gmt.*|local|lst|[a-z]{1,2}[sd]t|cet|yyyy.*|dd[/_]mm.*|mm[/_]dd.*|hh:?mm.*)$"
)
_SPELLINGS = {
    "y+": "year",
    "mm": "month",
    "dd": "day",
    "ddd": "doy",
    "hh": "hour",
    "hh:?mm": "time",
    "[ymd/.-]+": "date",
}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_YEAR = re.compile(r"[XYxy]?((?:1[89]|20)\d\d)(?:\.0|年| \[YR\d+\])?")
_DATE = r"\d{4}[-/.年]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2}|\d{1,2}[- ][^\W\d]{3,}\.?[- ]\d{2}"
DATE_LIKE = re.compile(rf"\s*(?!\d+\.\d+\s*$)({_DATE}|[A-Za-z]{{3,}}\.? \d{{1,2}},? \d{{4}})")


def time_roles(columns: Iterable[str]) -> dict[str, str]:
    """The column for each part of a time that the names offer; none unless they can make up a time."""
    columns = list(columns)
    found = []
    for column in columns:
        if known := _ROLES.get(key(column)) or _ROLES.get(_HINT.sub("", key(column))):
            found.append((known, column))
    roles: dict[str, str] = {}
    for (role, _), column in sorted(found, key=lambda item: item[0]):  # each role's best name first
        roles.setdefault(role, column)
    # MM is the month beside a year and a day, and the minute after an hour.
    bare = next((column for column in columns if key(column) == "mm"), None)
    if bare and {"year", "day"} <= set(roles) and "month" not in roles:
        roles["month"] = bare
    elif bare and "hour" in roles and columns[columns.index(bare) - 1] == roles["hour"]:
        roles.setdefault("minute", bare)
    return roles if _LEADING & set(roles) else {}


def spelled_roles(spellings: dict[str, str]) -> dict[str, str]:
    """The roles of columns under which stands what they hold, such as `yyyy` or `HH:MM`."""
    roles: dict[str, str] = {}
    for column, text in spellings.items():
        fitting = [role for pattern, role in _SPELLINGS.items() if re.fullmatch(pattern, text.lower())]
        role = fitting[0] if fitting else "stamp"
        if role == "month" and "hour" in roles:
            role = "minute"
        roles[role] = column
    return roles


def month_of(name: str) -> int | None:
    """The month that a column is called after."""
    if chinese := re.fullmatch(r"(\d\d?)月", key(name)):
        return int(chinese[1])
    return next((at for at, month in enumerate(_MONTHS, 1) if key(name) in (month, month[:3])), None)


def years_across(names: Sequence[str]) -> dict[str, int]:
    """The columns that are called after years, if there are three in steady order after a label."""
    found = {name: int(year[1]) for name in names[1:] if (year := _YEAR.fullmatch(name.strip()))}
    steps = {later - earlier for earlier, later in pairwise(found.values())}
    steady = len(found) >= 3 and (steps <= {1, 5, 10} or steps <= {-1, -5, -10})
    return found if steady and not names[0][:1].isdigit() else {}


def named_roles(columns: list[str], first_is_year: bool) -> dict[str, str]:
    """The roles of the columns in `data.time`: one stamp, a date and a time, or parts from the year down."""
    roles = time_roles(columns)
    if len(roles) == len(columns):
        return roles
    parts = ["year", "month", "day", "hour", "minute", "second"]
    return dict(zip(parts if first_is_year or len(columns) > 2 else ["date", "time"], columns, strict=False))
