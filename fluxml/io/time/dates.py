"""Dates and times of day, from the cells of one column. Times are seconds from 1970; NaN is unreadable."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fluxml.data.table import DAY
from fluxml.errors import InputError
from fluxml.io.raw_table import RawTable
from fluxml.io.text.numbers import parse_numbers
from fluxml.io.time.columns import month_of

_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal()
_LAST_YEAR = "2300"  # beyond it, bare digits are a counter or elapsed seconds
_PARTS = (
    r"(?is)^\s*(?P<date>.*?)[T\s,_]*"
    r"(?:(?P<clock>\d{1,2}[:时]\d{1,2}(?:[:分]\d{1,2}(?:[.,]\d+)?)?[分秒]?(?:\s*[AP]M)?)"
    r"\s*(?P<zone>Z|(?:UTC|GMT)?\s*(?:[+-]\d{1,2}(?::?\d{2})?)?))?\s*$"
)


@dataclass
class Moments:
    """`offset` is each time's distance from UTC in seconds, or NaN where it states none."""

    seconds: np.ndarray
    offset: np.ndarray | None = None
    day_first: bool | None = None


def from_parts(year: np.ndarray, month: np.ndarray | int = 1, day: np.ndarray | int = 1) -> np.ndarray:
    valid = (year >= 1000) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    valid &= (year % 1 == 0) & (month % 1 == 0) & (day % 1 == 0)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype("int64").astype("datetime64[M]")
    first = months.astype("datetime64[D]").astype("int64")
    following = (months + 1).astype("datetime64[D]").astype("int64")
    return np.where(valid & (day <= following - first), (first + day - 1.0) * DAY, np.nan)


def from_clock(hour: np.ndarray, minute: np.ndarray | int = 0, second: np.ndarray | int = 0) -> np.ndarray:
    """24:00 is the end of the day."""
    seconds = hour * 3600 + minute * 60 + second
    valid = (hour >= 0) & (minute >= 0) & (minute < 60) & (second >= 0) & (second <= 60) & (seconds <= DAY)
    return np.where(valid, seconds, np.nan)


def to_minutes(seconds: np.ndarray) -> np.ndarray:
    """Fractions of an hour or a day are written with too few digits to hit the minute."""
    return np.round(seconds / 60) * 60


def parse_moments(raw: RawTable, name: str, day_first: bool | None) -> Moments:
    """A column of dates, with or without a time of day."""
    column = raw.frame[name]
    if column.dtype.kind == "M":
        wall = _seconds(column.dt.tz_localize(None))
        return Moments(wall, wall - _seconds(column.dt.tz_convert(None)) if column.dt.tz else None)
    sample = column.iloc[:: 1 + len(column) // 50].dropna()
    if column.dtype.kind in "fiu" or 2 * np.isfinite(parse_numbers(sample, ".").values).sum() > len(sample):
        return _from_numbers(raw, name, parse_numbers(column, raw.decimal).values)
    texts = pa.array(column.astype("str"))
    try:
        return Moments(pc.cast(pc.cast(texts, pa.timestamp("s")), pa.int64()).to_numpy(False).astype(float))
    except pa.ArrowInvalid:
        parts = pc.extract_regex(pc.utf8_normalize(texts.fill_null(""), "NFKC"), _PARTS)

    def distinct(part: str) -> tuple[np.ndarray, pd.Index]:
        return pd.factorize(pc.struct_field(parts, part).to_pandas())

    date_codes, dates = distinct("date")
    clock_codes, clocks = distinct("clock")
    zone_codes, zones = distinct("zone")
    fields = [_fields(text) for text in dates]
    day_first = _settle_order(raw, name, fields, date_codes, day_first)
    seconds = np.array([_day(numbers, day_first) for numbers in fields])[date_codes]
    seconds += np.array([_clock(text) if text else 0 for text in clocks])[clock_codes]
    offset = np.array([offset_of(text) for text in zones])[zone_codes]
    return Moments(seconds, offset if np.isfinite(offset).any() else None, day_first)


def parse_clocks(raw: RawTable, name: str, in_hours: bool) -> Moments:
    """A column of times of day: 13:30, 13.5 or 1330. Unless it is `in_hours`, 0.5625 of a day too."""
    column = raw.frame[name]
    if column.dtype.kind == "m":
        return Moments(column.dt.total_seconds().to_numpy())
    values, unreadable, _ = parse_numbers(column, raw.decimal)
    if unreadable.sum() > np.isfinite(values).sum():
        codes, texts = pd.factorize(column.astype("str").fillna(""))
        found = [re.fullmatch(_PARTS, unicodedata.normalize("NFKC", text)) for text in texts]
        seconds = np.array(
            [_clock(match["clock"]) if match and match["clock"] else np.nan for match in found]
        )
        offset = np.array([offset_of(match["zone"] or "") if match else np.nan for match in found])[codes]
        return Moments(seconds[codes], offset if np.isfinite(offset).any() else None)
    present = values[np.isfinite(values)]
    if not in_hours and (present < 1).all():
        return Moments(to_minutes(from_clock(values * 24)))
    if (present % 1 == 0).all() and 2 * (present > 24).sum() >= len(present):
        if (present > 2400).any():
            return Moments(from_clock(values // 10000, values // 100 % 100, values % 100))
        return Moments(from_clock(values // 100, values % 100))
    return Moments(to_minutes(from_clock(values)))


def parse_months(column: pd.Series) -> np.ndarray:
    """Months as numbers or English names."""
    values, named, _ = parse_numbers(column)
    if not named.any():
        return values
    numbers = column.astype("str").map(lambda text: month_of(text.strip()[:3]), na_action="ignore")
    return np.where(named, numbers.to_numpy(float, na_value=np.nan), values)


def _seconds(times: pd.Series) -> np.ndarray:
    return np.round((times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _from_numbers(raw: RawTable, name: str, values: np.ndarray) -> Moments:
    """Digits from the year down (2020, 202001311330), a spreadsheet's day count, or Unix time."""
    present = values[np.isfinite(values)]
    usual = abs(present[len(present) // 2]) if len(present) else 0
    digits = len(str(int(usual)))
    if digits == 5:
        raw.notes.append(f"The numbers in '{name}' are read as a spreadsheet's dates: days from 1900.")
        return Moments(_in_range(to_minutes((values + _SPREADSHEET_EPOCH - _EPOCH) * DAY)))
    if digits in (9, 13) or (digits == 10 and usual < 1.9e9):
        return Moments(_in_range(np.round(values / (1000 if digits == 13 else 1))), np.zeros(len(values)))
    if digits == 7:
        return Moments(from_day_of_year(values // 1000, values % 1000))
    if digits not in (4, 6, 8, 10, 12, 14) or str(int(usual))[:4] > _LAST_YEAR:
        return Moments(np.full(len(values), np.nan))
    whole = np.where((values == np.floor(values)) & (np.abs(values) < 1e14), values, 0).astype("int64")
    # To YYYYMMDDhhmmss, with 01 for an absent month or day.
    padded = whole * 10 ** (14 - digits) + {4: 101_000_000, 6: 1_000_000}.get(digits, 0)
    month, day, hour, minute, second = (padded // 10**power % 100 for power in (8, 6, 4, 2, 0))
    return Moments(from_parts(padded // 10**10, month, day) + from_clock(hour, minute, second))


def from_day_of_year(year: np.ndarray, day: np.ndarray) -> np.ndarray:
    """The day after a year's last is allowed: files of interval ends close with it."""
    start = from_parts(year)
    seconds = start + to_minutes((day - 1) * DAY)
    return np.where((day >= 1) & (seconds <= from_parts(year + 1)), seconds, np.nan)


def _in_range(seconds: np.ndarray) -> np.ndarray:
    return np.where(np.abs(seconds) < 3e10, seconds, np.nan)


def _fields(text: str) -> tuple[str, ...]:
    """A date's numbers, or none if it is no date. Unless the order is in doubt, the year comes first."""
    if re.fullmatch(r"\d{8}", text):
        return text[:4], text[4:6], text[6:]
    words = re.fullmatch(r"(\w+?)[-/. 年]+(\w+?)(?:月|[-/., 月]+(\d+)日?\.?)?", text)
    fields = tuple(filter(None, words.groups())) if words else ()
    numbers = tuple(field for field in fields if field.isdecimal())
    months = [month for field in fields if (month := month_of(field[:3]))]
    if months and numbers and len(numbers) == len(fields) - 1:
        *day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        if not day and len(year) != 4:
            return ()
        return _full_year(year), str(months[0]), day[0] if day else "1"
    if len(numbers) == 3:
        return numbers
    if len(numbers) == len(fields) and any(len(number) == 4 for number in numbers):
        year, month_number = sorted(numbers, key=len, reverse=True)
        return year, month_number, "1"
    return ()


def _full_year(year: str) -> str:
    if len(year) != 2:
        return year
    return str(int(year) + (1900 if int(year) > 68 else 2000))


def _settle_order(
    raw: RawTable, name: str, fields: list[tuple[str, ...]], codes: np.ndarray, given: bool | None
) -> bool | None:
    """Whether days come before months: as the dates themselves show, or else as the user says."""
    year_last = {at: numbers for at, numbers in enumerate(fields) if numbers and len(numbers[0]) <= 2}
    days_first = sum(int(first) > 12 for first, _, _ in year_last.values())
    months_first = sum(int(second) > 12 for _, second, _ in year_last.values())
    full_years = all(len(year) == 4 for _, _, year in year_last.values())  # 13/01/20 may start with its year
    if months_first > days_first or (days_first > months_first and full_years):
        return days_first > months_first
    doubtful = [
        at for at, (first, second, _) in year_last.items() if int(first) != int(second) or not full_years
    ]
    if doubtful and given is None:
        first = int(np.argmax(codes == doubtful[0]))
        raise InputError(
            f"{raw.place(first)}: the date '{raw.frame[name].iloc[first]}' could start with its day or "
            "its month. Add --set data.day_first=true or --set data.day_first=false."
        )
    return given


def _day(numbers: tuple[str, ...], day_first: bool | None) -> float:
    if numbers and len(numbers[0]) <= 2:
        first, second, last = numbers
        numbers = (_full_year(last), second, first) if day_first else (_full_year(last), first, second)
    try:
        year, month, day = map(int, numbers)
        return (date(year, month, day).toordinal() - _EPOCH) * float(DAY) if year >= 1000 else np.nan
    except (ValueError, OverflowError):
        return np.nan


def _clock(text: str) -> float:
    hour, minute, *rest = map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", ".")))
    second = rest[0] if rest else 0
    if text.upper().endswith(("AM", "PM")):
        if hour > 12:
            return np.nan
        hour = hour % 12 + (12 if text.upper().endswith("PM") else 0)
    seconds = hour * 3600 + minute * 60 + round(second)
    return seconds if minute < 60 and second <= 60 and seconds <= DAY else np.nan


def offset_of(zone: str) -> float:
    """The seconds by which a zone such as +01:00 or Z is ahead of UTC, or NaN if it is empty."""
    if shift := re.search(r"([+-])(\d{1,2}?):?(\d{2})?$", zone):
        sign, hours, minutes = shift.groups()
        seconds = int(hours) * 3600.0 + int(minutes or 0) * 60
        return -seconds if sign == "-" else seconds
    return 0.0 if zone.strip() else np.nan
