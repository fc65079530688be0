"""Which columns hold the time."""

import re
from collections.abc import Iterable

from fluxml.data.names import key

# Each role's names, best first.
_NAMES = {
    "start": "timestamp_start time_start start_time",
    "end": "timestamp_end isodate time_end end_time",
    "stamp": "timestamp datetime date_time date/time time_stamp tmstamp datetime_utc timestamp_utc 日期时间",
    "date": "date 日期 datum fecha date_utc yyyymmdd",
    "time": "time 时间 时刻 zeit uhrzeit heure hora time_utc hhmm hour_minute",
    "year": "year yr yyyy 年 年份 jahr",
    "month": "month mon mo 月 月份 monat",
    "day": "day dy dd 日 tag",
    "doy": "doy day_of_year dayofyear jday yday julian_day 年积日 日序",
    "hour": "hour hr hh 时 小时 stunde",
    "minute": "minute min minutes 分 分钟",
    "second": "second sec 秒",
    "zone": "tz_cd",
}
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_LEADING = {"start", "end", "stamp", "date", "time", "year"}
_HINT = re.compile(r"(?<=[a-z\u4e00-\u9fff])_(utc|gmt|local|lst|yyyy.*|dd[/_]mm.*|mm[/_]dd.*|hh:?mm.*)$")
_DATE = r"\d{4}[-/.年]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2}|\d{1,2}[- ][^\W\d]{3,}\.?[- ]\d{2}"
DATE_LIKE = re.compile(rf"\s*(?!\d+\.\d+\s*$)({_DATE}|[A-Za-z]{{3,}}\.? \d{{1,2}},? \d{{4}})")


def time_roles(columns: Iterable[str]) -> dict[str, str]:
    """The column for each part of a time that the names offer; none unless they can make up a time."""
    found = []
    for column in columns:
        if known := _ROLES.get(key(column)) or _ROLES.get(_HINT.sub("", key(column))):
            found.append((known, column))
    roles = {role: column for (role, _), column in sorted(found, key=lambda item: item[0])[::-1]}
    return roles if _LEADING & set(roles) else {}


def named_roles(columns: list[str], first_is_year: bool) -> dict[str, str]:
    """The roles of the columns in `data.time`: one stamp, a date and a time, or parts from the year down."""
    roles = time_roles(columns)
    if len(roles) == len(columns):
        return roles
    parts = ["year", "month", "day", "hour", "minute", "second"]
    return dict(zip(parts if first_is_year or len(columns) > 2 else ["date", "time"], columns, strict=False))
