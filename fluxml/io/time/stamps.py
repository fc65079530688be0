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
_USGS_ZONES = {"UTC": 0, "GMT": 0, "AST": -4, "HST": -10, "SST": -11, "GST": 10} | {
    f"{zone}{season}T": hours + (season == "D")
    for zone, hours in {"E": -5, "C": -6, "M": -7, "P": -8, "AK": -9}.items()
    for season in "SD"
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
    zone = (
        raw.format.utc_offset
        if "utc_offset" not in raw.facts
        else dates.offset_of(raw.facts["utc_offset"]) / 3600
    )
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
        moments.seconds[timed],
        None if moments.offset is None else moments.offset[timed],
        moments.day_first,
        tuple(map(key, columns)),
        (*columns, *(roles[role] for role in ("start", "end", "middle", "zone") if role in roles)),
        used == ["end"] or (raw.format.stamps_end and used != ["start"]),
    )
    stamps.summer = "zone" in roles and bool(raw.frame[roles["zone"]].astype("str").str.endswith("DT").all())
    stamps.at_middle = used == ["middle"] or (None if used not in (["start"], ["end"]) else False)
    if earlier is None:
        stamps.at_middle = options.stamp == "middle" if options.stamp else stamps.at_middle
        stamps.at_end = options.stamp == "end" if options.stamp else stamps.at_end
        stamps.timezone = options.timezone
    elif stamps.columns == earlier.time_columns:
        stamps.at_end, stamps.at_middle, stamps.timezone = earlier.at_end, earlier.at_middle, options.timezone
    return stamps


def _start_whole_intervals(raw: RawTable, starts: Moments, end_column: str) -> None:
    """A logger that restarts begins an interval late, and ends it on time."""
    gaps = np.diff(starts.seconds)
    if len(gaps) > 2 and (usual := np.nanmedian(gaps)) > 0 and usual < dates.DAY and np.nansum(gaps % usual):
        ends = dates.parse_moments(raw, end_column, starts.day_first).seconds
        late = (ends - starts.seconds < usual) & (ends % usual == 0)
        starts.seconds = np.where(late, ends - usual, starts.seconds)


def _check_no_month(raw: RawTable, roles: dict[str, str]) -> None:
    """Days up to 31 are days of the year only if no column could be their month."""
    if np.fmax.reduce(parse_numbers(raw.frame[roles["day"]])[0]) > 31:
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
        return named_roles(
            columns, bool(re.fullmatch(r"\d{4}(\.0)?", str(raw.frame[columns[0]].iloc[0]).strip()))
        )
    for name in (name for name, column in found.items() if column is None and earlier is None):
        raise InputError(f"{raw.source} has no column '{name}' (data.time). {suggest(name, raw.frame)}")
    if own := {
        str(role): column for role, name in raw.format.time.items() if (column := matching(name, raw.frame))
    }:
        return own
    if numbered := {k: v for k, v in raw.spellings.items() if re.fullmatch(r"timestamp_\d", key(k))}:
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
        return dates.parse_months(column) if role == "month" else parse_numbers(column, raw.decimal)[0]

    frame = raw.frame
    whole: list[str] = [role for role in ("start", "end", "middle", "stamp", "date") if role in roles]
    whole += [role for role in ("day",) if role in roles and _has_dates(frame[roles[role]])]
    if "time" in roles and not set(whole) & {"start", "end", "middle", "stamp"}:
        alone = not whole and "year" not in roles
        # A workbook's bare time of day comes with a date of 1899 or 1900.
        clock_only = str(frame[roles["time"]].iloc[0]).startswith(("1899", "1900"))
        if alone or (_has_dates(frame[roles["time"]]) and not clock_only):
            whole = ["time"]
    if whole:
        used = whole[:1]
        moments = dates.parse_moments(raw, roles[used[0]], day_first)
    else:
        if "month" in roles and ("day" in roles or "doy" not in roles):
            used = [role for role in ("year", "month", "day") if role in roles]
            moments = Moments(dates.from_parts(*map(numbers, used)))
        elif day := next((role for role in ("doy", "day") if role in roles), None):
            used = ["year", day]
            moments = Moments(dates.from_day_of_year(*map(numbers, used)))
        else:
            return Moments(dates.from_parts(numbers("year"))), ["year"]
    if used[0] in ("start", "end", "middle", "time") or (moments.seconds % dates.DAY > 0).any():
        return moments, used
    clock = ["time"] if "time" in roles else ["hour"] if "hour" in roles else []
    if "hour" in roles and "minute" in roles:
        clock = [role for role in ("hour", "minute", "second") if role in roles]
        moments.seconds = moments.seconds + dates.from_clock(*map(numbers, clock))
    elif clock:
        of_day = dates.parse_clocks(raw, roles[clock[0]], in_hours=clock == ["hour"])
        moments.seconds, moments.offset = moments.seconds + of_day.seconds, of_day.offset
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
        numbers = np.isfinite(parse_numbers(pd.Series(cells, dtype=object), raw.decimal)[0])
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
