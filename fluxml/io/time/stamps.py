"""The time of each row of a raw table."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fluxml.data.names import key
from fluxml.data.options import DataOptions
from fluxml.data.table import Conventions
from fluxml.errors import InputError, suggest
from fluxml.io.format import matching
from fluxml.io.raw_table import NoTableError, RawTable
from fluxml.io.text.numbers import parse_numbers
from fluxml.io.time import dates
from fluxml.io.time.columns import DATE_LIKE, named_roles, spelled_roles, time_roles
from fluxml.io.time.dates import Moments

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|avg|m(in|ax)(imum)?|合计|总计|平均值?)\W*", re.I)
_USGS_ZONES = {
    **{"UTC": 0, "GMT": 0, "AST": -4, "HST": -10, "SST": -11, "GST": 10},
    **{"EST": -5, "CST": -6, "MST": -7, "PST": -8, "AKST": -9},
    **{"EDT": -4, "CDT": -5, "MDT": -6, "PDT": -7, "AKDT": -8},
}


@dataclass
class Stamps(Moments):
    """`columns` made up the times. `spent` are those and their copies, which are no variables."""

    columns: tuple[str, ...] = ()
    spent: tuple[str, ...] = ()
    at_end: bool = False
    timezone: str | None = None
    at_middle: bool | None = False  # None: as the times show
    summer: bool = False  # all its offsets are those of daylight saving


def read_stamps(raw: RawTable, options: DataOptions, earlier: Conventions | None) -> Stamps:
    """Rows that are no data, such as comments and totals, are removed from the table."""
    if raw.frame.empty:
        raise NoTableError(raw.source)
    roles = _roles(raw, options, earlier)
    day_first = earlier.day_first if earlier else options.day_first
    moments, used = _compose(raw, roles, raw.format.day_first if day_first is None else day_first)
    if used == ["start"] and "end" in roles:
        _start_whole_intervals(raw, moments, roles["end"])
    if used == ["year", "day"]:
        _check_no_month(raw, roles)
    zone = raw.format.utc_offset
    if "utc_offset" in raw.facts:
        zone = dates.offset_of(raw.facts["utc_offset"]) / 3600
    if zone is not None and moments.offset is None and not options.timezone:
        moments.offset = np.full(len(raw.frame), zone * 3600)
    if "zone" in roles:
        moments.offset = raw.frame[roles["zone"]].map(_USGS_ZONES).to_numpy(float) * 3600
    columns = [roles[role] for role in used]
    timed = np.isfinite(moments.seconds)
    if not timed.all():
        _check_untimed(raw, np.flatnonzero(~timed), columns)
        raw.frame = raw.frame[timed]
    if raw.frame.empty:
        raise NoTableError(raw.source)
    stamps = Stamps(
        seconds=moments.seconds[timed],
        offset=None if moments.offset is None else moments.offset[timed],
        day_first=moments.day_first,
        columns=tuple(map(key, columns)),
        spent=(*columns, *(roles[role] for role in ("start", "end", "middle", "zone") if role in roles)),
        at_end=used == ["end"] or (raw.format.stamps_end and used != ["start"]),
        at_middle=used == ["middle"] if used in (["start"], ["middle"], ["end"]) else None,
        summer="zone" in roles and bool(raw.frame[roles["zone"]].astype("str").str.endswith("DT").all()),
    )
    if earlier is None:
        stamps.timezone = options.timezone
        if options.stamp:
            stamps.at_middle = options.stamp == "middle"
            stamps.at_end = options.stamp == "end"
    elif stamps.columns == earlier.time_columns:
        stamps.timezone = options.timezone
        stamps.at_middle = earlier.at_middle
        stamps.at_end = earlier.at_end
    return stamps


def _start_whole_intervals(raw: RawTable, starts: Moments, end_column: str) -> None:
    """A logger that restarts begins an interval late and ends it on time. Such a row gets the whole interval's start."""
    gaps = np.diff(starts.seconds)
    usual = np.nanmedian(gaps) if len(gaps) > 2 else 0
    if 0 < usual < dates.DAY and np.nansum(gaps % usual):
        ends = dates.parse_moments(raw, end_column, starts.day_first).seconds
        late = (ends - starts.seconds < usual) & (ends % usual == 0)
        starts.seconds = np.where(late, ends - usual, starts.seconds)


def _check_no_month(raw: RawTable, roles: dict[str, str]) -> None:
    """Days up to 31 are days of the year only if no column could be their month."""
    if np.fmax.reduce(parse_numbers(raw.frame[roles["day"]]).values) > 31:
        return
    columns = list(raw.frame)
    for column in columns[: max(columns.index(roles["year"]), columns.index(roles["day"]))]:
        if (
            column not in roles.values()
            and np.isin(dates.parse_months(raw.frame[column]), range(1, 13)).all()
        ):
            raise InputError(
                f"{raw.source}: the column '{column}' may be the month. If it is, add "
                f"--set 'data.time=[{roles['year']},{column},{roles['day']}]'; if not, call '{roles['day']}' doy."
            )


def _roles(raw: RawTable, options: DataOptions, earlier: Conventions | None) -> dict[str, str]:
    found = {name: raw.column(name) for name in options.time or []}
    if found and all(found.values()):
        columns = list(filter(None, found.values()))
        first_cell = str(raw.frame[columns[0]].iloc[0]).strip()
        return named_roles(columns, first_is_year=bool(re.fullmatch(r"\d{4}(\.0)?", first_cell)))
    absent = [name for name, column in found.items() if column is None]
    if absent and earlier is None:
        raise InputError(
            f"{raw.source} has no column '{absent[0]}' (data.time). {suggest(absent[0], raw.frame)}"
        )
    of_format = {
        str(role): column for role, name in raw.format.time.items() if (column := matching(name, raw.frame))
    }
    if of_format:
        return of_format
    numbered = {
        column: text for column, text in raw.spellings.items() if re.fullmatch(r"timestamp_\d", key(column))
    }
    if numbered:
        return spelled_roles(numbered)
    roles = time_roles(raw.frame)
    if (
        "year" not in roles
        and (day := raw.column("day"))
        and re.fullmatch(r"\d{8}", str(raw.frame[day].iloc[0]))
    ):
        roles.setdefault("date", day)
    if set(roles) & {"start", "end", "middle", "stamp", "date"} or {"month", "day", "doy"} & set(roles):
        return roles
    if "time" in roles and _has_dates(raw.frame[roles["time"]]):
        return roles
    dated = next((name for name in raw.frame if _has_dates(raw.frame[name])), None)
    if dated is None and not roles:
        raise NoTableError(raw.source)
    return roles | ({"date": dated} if dated else {})


def _has_dates(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind == "M"
    first = column.iloc[:50].dropna()
    return 2 * sum(bool(DATE_LIKE.match(str(cell))) for cell in first) > len(first)


def _compose(raw: RawTable, roles: dict[str, str], day_first: bool | None) -> tuple[Moments, list[str]]:
    """The times, and the roles that went into them."""

    def numbers(role: str) -> np.ndarray:
        column = raw.frame[roles[role]]
        return dates.parse_months(column) if role == "month" else parse_numbers(column, raw.decimal).values

    frame = raw.frame
    whole: list[str] = [role for role in ("start", "end", "middle", "stamp", "date") if role in roles]
    if "day" in roles and _has_dates(frame[roles["day"]]):
        whole.append("day")
    if "time" in roles and not set(whole) & {"start", "end", "middle", "stamp"}:
        alone = not whole and "year" not in roles
        # A workbook's bare time of day comes with a date of 1899 or 1900.
        clock_only = str(frame[roles["time"]].iloc[0]).startswith(("1899", "1900"))
        if alone or (_has_dates(frame[roles["time"]]) and not clock_only):
            whole = ["time"]
    if whole:
        used = whole[:1]
        moments = dates.parse_moments(raw, roles[used[0]], day_first)
    elif "month" in roles and ("day" in roles or "doy" not in roles):
        used = [role for role in ("year", "month", "day") if role in roles]
        moments = Moments(dates.from_parts(*map(numbers, used)))
    elif "doy" in roles or "day" in roles:
        used = ["year", "doy" if "doy" in roles else "day"]
        moments = Moments(dates.from_day_of_year(*map(numbers, used)))
    else:
        return Moments(dates.from_parts(numbers("year"))), ["year"]
    if used[0] in ("start", "end", "middle", "time") or (moments.seconds % dates.DAY > 0).any():
        return moments, used
    clock: list[str] = [role for role in ("time", "hour") if role in roles]
    if "hour" in roles and "minute" in roles:
        clock = [role for role in ("hour", "minute", "second") if role in roles]
        moments.seconds = moments.seconds + dates.from_clock(*map(numbers, clock))
    elif clock:
        clock = clock[:1]
        of_day = dates.parse_clocks(raw, roles[clock[0]], in_hours=clock == ["hour"])
        moments.seconds = moments.seconds + of_day.seconds
        moments.offset = of_day.offset
    return moments, used + clock


def _check_untimed(raw: RawTable, positions: np.ndarray, columns: list[str]) -> None:
    """A row without a time may be empty, words or a total. If it holds readings, they must not be lost."""
    rows = raw.frame.iloc[positions]
    written = (rows.notna() & rows.ne("")).any(axis=1).to_numpy()
    left_out = []
    for position, row in zip(positions[written], rows[written].itertuples(index=False), strict=True):
        cells = [
            str(cell).strip() for cell in row if cell is not None and str(cell) not in ("nan", "NaT", "")
        ]
        if not any(cells):
            continue
        numbers = np.isfinite(parse_numbers(pd.Series(cells, dtype=object), raw.decimal).values)
        readings = numbers.any() or DATE_LIKE.match(cells[0])
        if readings and not cells[0].startswith("#") and not any(map(_SUMMARY.fullmatch, cells)):
            parts = [raw.frame[column].iloc[position] for column in columns]
            shown = " ".join(str(part).removesuffix(".0") for part in parts if pd.notna(part))
            raise InputError(
                f"{raw.place(position)}: '{shown[:60]}' in {', '.join(columns)} is not a time such as "
                "2020-06-30 12:00. Correct or remove that row, or name the time with --set data.time=COLUMN."
            )
        left_out.append(position)
    if left_out:
        raw.notes.append(
            f"{raw.place(left_out[0])} holds a comment, names or totals. Such rows ({len(left_out):,}) "
            "were left out."
        )
