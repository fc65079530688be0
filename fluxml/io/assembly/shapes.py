"""Tables of other shapes, turned into ones with a row for each time and a column for each variable."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from fluxml.data.names import key, split_unit, tidy
from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.format import Long, matching, plain
from fluxml.io.raw_table import RawTable
from fluxml.io.series_columns import key_columns
from fluxml.io.time.columns import month_of, time_roles, years_across
from fluxml.io.variables.non_inputs import canonical
from fluxml.io.variables.vocabulary import COORDINATES

VALUE = "value"
_ANNUAL = r"ann(ual)?|total|sum|mean|avg|year_total|全年|合计|年平均"
_NAMED_IN_TITLE = r"(?im)^(?:指标|indicator|variable)\s*[:：]\s*([^\t\n]+)"


def reshaped(raw: RawTable, options: DataOptions) -> list[RawTable]:
    """A long table becomes one table for each parameter. Rows keep their numbers in the source."""
    raw = _melted(raw, options)
    long = raw.format.long or plain().long
    assert long
    value = matching(long.value, raw.frame)
    naming = [column for pattern in long.parameter if (column := matching(pattern, raw.frame))]
    chosen = {key(name) for name in [*(options.series or []), *options.columns.values()]}
    if not (value and naming) or chosen & {key(naming[0]), key(value)}:
        return [raw]
    if not raw.format.long and raw.frame[naming[0]].nunique() < 2:
        return [raw]
    return list(_by_parameter(_kept(raw, long), long, naming, value, options)) or [raw]


def _melted(raw: RawTable, options: DataOptions) -> RawTable:
    """Months or years across the columns become rows."""
    frame = raw.frame
    roles = time_roles(frame)
    months = {column: month for column in frame if (month := month_of(column))}
    if len(months) == 12 and set(roles) == {"year"}:
        role = "month"
        across = months
    elif not roles and not options.time and (years := years_across(list(frame))):
        role = "year"
        across = years
    else:
        return raw
    rest = [column for column in frame if column not in across and not re.fullmatch(_ANNUAL, key(column))]
    labels = _labelling(raw, rest, options)
    if role == "month" and any(frame[column].notna().any() for column in rest if column not in labels):
        return raw  # the months are inputs to something annual
    title = re.search(_NAMED_IN_TITLE, raw.title)
    name, unit = _name_and_unit(title[1]) if title else (VALUE, "")
    rows = frame[frame[list(across)].notna().any(axis=1)]
    frame = pd.concat(
        [rows[labels].assign(**{role: at, name: rows[column]}) for column, at in across.items()]
    )
    raw.notes.append(f"The {role}s across the columns were turned into rows.")
    return replace(raw, frame=frame, units=raw.units | ({name: unit} if unit else {}), labels=labels)


def _name_and_unit(text: str) -> tuple[str, str]:
    bracketed = re.fullmatch(r"(.+?)\s*[(（](.+)[)）]", tidy(text))
    return (bracketed[1], bracketed[2]) if bracketed else split_unit(tidy(text))


def _labelling(raw: RawTable, columns: list[str], options: DataOptions) -> list[str]:
    """The columns that say when and where a value is from."""
    known = {
        *time_roles(raw.frame).values(),
        *key_columns(raw.frame, options, raw.format),
        *(options.time or []),
    }
    return [
        column
        for column in columns
        if column in known or raw.frame[column].dtype.kind in "OM" or canonical(column) in COORDINATES
    ]


def _kept(raw: RawTable, long: Long) -> RawTable:
    for pattern, wanted in long.keep.items():
        if column := matching(pattern, raw.frame):
            cells = raw.frame[column].astype("str").str.strip()
            kept = cells.str.fullmatch(wanted) | raw.frame[column].isna()
            if not kept.any():
                raise InputError(f"{raw.source} has only rows whose {column} is such as '{cells.iloc[0]}'.")
            if not kept.all():
                raw.notes.append(
                    f"{(~kept).sum():,} rows whose {column} is such as '{cells[~kept].iloc[0]}' were left out."
                )
            raw = replace(raw, frame=raw.frame[kept].drop(columns=column))
    return raw


def _by_parameter(
    raw: RawTable, long: Long, naming: list[str], value: str, options: DataOptions
) -> Iterator[RawTable]:
    unit_column = matching(long.unit, raw.frame)
    keys = [*naming, unit_column] if unit_column else naming
    labels = _labelling(raw, [column for column in raw.frame if column not in (*keys, value)], options)
    for cells, rows in raw.frame.dropna(subset=naming[0]).groupby(keys, sort=False, dropna=False):
        texts = ["" if pd.isna(cell) else tidy(str(cell)).removesuffix(".0") for cell in cells]
        whole = "_".join(filter(None, texts[: len(naming)]))
        found = re.fullmatch(long.parts, whole)
        parts = found.groupdict() if found else {"name": whole}
        name, unit = split_unit(parts["name"])
        unit = parts.get("unit") or (texts[-1] if unit_column else unit) or raw.units.get(name, "")
        frame = rows[labels].assign(**{name: rows[value]})
        if parts.get("series"):
            frame = frame.assign(**{naming[0]: parts["series"]})
        yield replace(raw, frame=frame, units={name: unit} if unit else {}, labels=labels)
