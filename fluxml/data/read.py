"""Reading station files into a table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.data.grid import infer_step, regular_rows
from fluxml.data.options import DataOptions
from fluxml.data.table import Table, Variable
from fluxml.data.variables import UNITS, best_column, is_auxiliary, with_humidity
from fluxml.errors import InputError, suggest
from fluxml.settings import Settings

MISSING_CODES = [-9999, -99999, -6999]


class Layout(Settings):
    """How a model's training data was read, so that new data is read alike.

    `variables` are the ones that the model needs. Their columns and units are taken again where a
    column of the same name is there and states no unit; otherwise they are recognised afresh.
    """

    options: DataOptions
    variables: dict[str, Variable]
    step: str
    name: str

    @classmethod
    def of(cls, table: Table, options: DataOptions, names: Sequence[str]) -> "Layout":
        sources = [source for name in names for source in table.variables[name].derived_from]
        return cls(
            options=options.model_copy(update={"files": [], "columns": {}}),
            variables={name: table.variables[name] for name in [*names, *sources]},
            step=table.step,
            name=table.name,
        )


def read_table(paths: Sequence[str | Path], options: DataOptions | Layout | None = None) -> Table:
    """Read one or more files with the same columns."""
    raw = pd.concat([_read_file(Path(path)) for path in paths], ignore_index=True)
    name = Path(paths[0]).name.split(".")[0]
    site = re.search(r"(?<![A-Za-z])[A-Z]{2}-[A-Za-z0-9]{3}(?![A-Za-z0-9])", name)
    return frame_to_table(raw, options, site.group() if site else name)


def _read_file(path: Path) -> pd.DataFrame:
    try:
        raw = pd.read_csv(path, comment="#", skipinitialspace=True, nrows=2)
        if "\t" in raw.columns[0]:
            return pd.read_csv(path, sep="\t", skiprows=[1])
        return pd.read_csv(path, comment="#", skipinitialspace=True)
    except (OSError, ValueError, EOFError) as failure:
        raise InputError(f"{path} cannot be read: {failure}. Check the path and that it is CSV.") from None


def frame_to_table(raw: pd.DataFrame, options: DataOptions | Layout | None = None, name: str = "") -> Table:
    """Understand a data frame that has a file's columns."""
    layout = options if isinstance(options, Layout) else None
    options = options.options if isinstance(options, Layout) else options or DataOptions()
    name = name or (layout.name if layout else "data")
    time, format = _times(raw, name)
    keys = options.series or [column for column in raw if column.casefold() == "station"]
    chosen = (
        {k: v.column for k, v in layout.variables.items() if v.column in raw} if layout else options.columns
    )
    for column in [*keys, *chosen.values()]:
        if column not in raw:
            raise InputError(f"{name} has no column '{column}'. {suggest(column, raw.columns)}")
    series = raw[keys].astype(str).agg("/".join, axis=1) if keys else pd.Series(name, index=raw.index)
    step = layout.step if layout else infer_step(time, series, name)
    grid = regular_rows(time, series, step, name)
    numbers = raw.drop(columns=keys).infer_objects().select_dtypes("number").astype(float)
    numbers = numbers.drop(
        columns=["TIMESTAMP_START", "TIMESTAMP_END", "Year", "year", "DoY", "Hour"], errors="ignore"
    )
    numbers = numbers.mask(numbers.isin(MISSING_CODES) | np.isinf(numbers))
    numbers = numbers.reset_index(drop=True).reindex(grid["row"]).reset_index(drop=True)
    values, variables, filled, notes = _variables(numbers, chosen, options)
    frame = pd.concat([grid[["time", "series"]], pd.DataFrame(values)], axis=1)
    table = Table(frame, variables, step, grid["row"].to_numpy(), name, format, filled, tuple(notes))
    return with_humidity(table)


def _times(raw: pd.DataFrame, name: str) -> tuple[pd.Series, str]:
    columns = {column.casefold(): column for column in raw}
    column = next(
        (columns[key] for key in ("timestamp_start", "time", "date", "timestamp") if key in columns), None
    )
    if column is None and "year" in columns:
        time = pd.to_datetime(raw[columns["year"]].astype(int).astype(str), format="%Y").dt.as_unit("s")
        if "doy" not in columns:
            return time, "table"
        hours = (raw[columns["doy"]] - 1) * 24 + raw[columns["hour"]] - 0.5
        return (time + pd.to_timedelta(hours, unit="h")).dt.as_unit("s"), "REddyProc"
    if column is None or raw.empty:
        raise InputError(f"{name} has no rows with a time. Name the column 'time' or 'TIMESTAMP_START'.")
    fluxnet = column.casefold() == "timestamp_start"
    text = raw[column].astype(str).str.removesuffix(".0")
    time = pd.to_datetime(text, format="%Y%m%d%H%M" if fluxnet else "ISO8601", errors="coerce")
    if time.isna().any():
        row = int(np.argmax(time.isna()))
        raise InputError(
            f"{name}, data row {row + 1}: '{text.iloc[row]}' is not a time like 2020-06-30 12:00."
        )
    return time.dt.as_unit("s"), "FLUXNET" if fluxnet else "table"


def _variables(
    numbers: pd.DataFrame, chosen: Mapping[str, str], options: DataOptions
) -> tuple[dict[str, np.ndarray], dict[str, Variable], dict[str, np.ndarray], list[str]]:
    present = [column for column in numbers if numbers[column].notna().any()]
    found = {name: best_column(name, present) for name in UNITS}
    if found["NEE"] is None or (is_auxiliary(found["NEE"]) and best_column("FC", present)):
        found["NEE"] = best_column("FC", present)
    sources = {name: column for name, column in found.items() if column} | dict(chosen)
    sources |= {
        column: column for column in numbers if column not in sources.values() and column not in sources
    }
    values, variables, filled, notes = {}, {}, {}, []
    for name, column in sources.items():
        data = numbers[column].to_numpy(copy=True)
        if name == "NEE" and column.upper().startswith("FC") and (storage := best_column("SC", present)):
            data += numbers[storage].fillna(0).to_numpy()
            notes.append(f"NEE is {column} plus the storage {storage}, where that was measured.")
        if f"{column}_QC" in numbers:
            filled[name] = numbers[f"{column}_QC"].to_numpy() > (options.max_flag or 0)
        elif re.search(r"_F($|_)", column):
            filled[name] = np.isfinite(data)
        if f"{column}_SSITC_TEST" in numbers:
            flag = numbers[f"{column}_SSITC_TEST"].to_numpy()
            poor = np.isfinite(data) & (flag > (1 if options.max_flag is None else options.max_flag))
            if options.max_flag is not None:
                data[poor] = np.nan
            if poor.any():
                fate = "kept, as published" if options.max_flag is None else "dropped by data.max_flag"
                notes.append(f"{poor.sum():,} values of {name} fail the turbulence tests and were {fate}.")
        values[name] = data
        unit = options.units.get(name, UNITS.get(name, ""))
        variables[name] = Variable(
            column=column, unit=unit, auxiliary=name not in UNITS and is_auxiliary(name)
        )
    return values, variables, filled, notes
