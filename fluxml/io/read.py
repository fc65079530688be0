"""Reading station files into a table. docs/data.md describes what is understood."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.data.names import key
from fluxml.data.options import DataOptions
from fluxml.data.table import Conventions, Table, Variable, seconds_of
from fluxml.data.units import is_same
from fluxml.errors import InputError, suggest
from fluxml.io.assembly.grid import lay_out
from fluxml.io.assembly.merge import averaged, merge
from fluxml.io.assembly.places import with_places
from fluxml.io.assembly.series import assign_series, table_name
from fluxml.io.assembly.shapes import reshaped
from fluxml.io.files.opening import frame_table, read_raw_tables
from fluxml.io.files.paths import expand
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.raw_table import NoTableError, RawTable
from fluxml.io.schema import InputSchema
from fluxml.io.series_columns import key_columns
from fluxml.io.text.numbers import sort_columns
from fluxml.io.time.clock import set_clock
from fluxml.io.time.spacing import Spacing, choose_spacing, in_words
from fluxml.io.time.stamps import read_stamps
from fluxml.io.variables.choice import Sources, choose_columns
from fluxml.io.variables.extract import ColumnData, Extractor
from fluxml.io.variables.humidity import with_humidity
from fluxml.io.variables.non_inputs import is_auxiliary
from fluxml.io.variables.plausibility import UnitError
from fluxml.io.variables.vocabulary import QUANTITIES


def read_table(
    paths: Sequence[str | Path],
    options: DataOptions | InputSchema | None = None,
    utc_offset: float | None = None,
) -> Table:
    """Read files, folders or globs as one table. Times that state their zone are moved to `utc_offset`."""
    options, layout = _settings(options)
    table = _assemble(read_raw_tables(paths, options), options, layout, utc_offset)
    return replace(table, files=tuple(path.resolve() for path in expand(paths)))


def frame_to_table(
    raw: pd.DataFrame,
    options: DataOptions | InputSchema | None = None,
    name: str = "",
    utc_offset: float | None = None,
) -> Table:
    """Understand a data frame that has a file's columns."""
    options, layout = _settings(options)
    name = name or (layout.name if layout else "data")
    return _assemble([frame_table(raw, name, options)], options, layout, utc_offset, name)


def _settings(options: DataOptions | InputSchema | None) -> tuple[DataOptions, InputSchema | None]:
    if isinstance(options, InputSchema):
        return options.options, options
    return options or DataOptions(), None


def _assemble(
    raw_tables: list[RawTable],
    options: DataOptions,
    layout: InputSchema | None,
    utc_offset: float | None,
    name: str = "",
) -> Table:
    earlier = layout.conventions if layout else None
    parsed_tables = _parse_all(raw_tables, options, earlier)
    series, series_columns = assign_series(parsed_tables, options, lenient=layout is not None)
    name = name or table_name([parsed.raw for parsed in parsed_tables], series)
    utc_offset = set_clock(parsed_tables, earlier.utc_offset if earlier else utc_offset)
    spacing = choose_spacing(parsed_tables, options.step, layout.step if layout else None)
    grid = lay_out(parsed_tables, spacing)
    first_stamps = parsed_tables[0].stamps
    date_orders = [parsed.stamps.day_first for parsed in parsed_tables if parsed.stamps.day_first is not None]
    conventions = Conventions(
        formats=tuple(dict.fromkeys(parsed.raw.format.name for parsed in parsed_tables)),
        series=series_columns,
        time_columns=first_stamps.columns,
        at_end=first_stamps.at_end,
        at_middle=bool(first_stamps.at_middle),
        averaged=spacing.averaged,
        day_first=date_orders[0] if date_orders else options.day_first,
        utc_offset=utc_offset,
    )

    known = layout.variables if layout else {}
    remembered = {label: variable.column for label, variable in known.items() if not variable.derived_from}
    sources = choose_columns(parsed_tables, options, remembered)
    _check_units_key(options, sources)
    pieces, refused = _extract(sources, Extractor(options, layout))
    variables = {label: _variable(label, own, label in options.columns) for label, own in pieces.items()}

    notes = _overview(parsed_tables, int((grid.rows >= 0).sum()), spacing)
    block = np.empty((len(pieces), len(grid.time)))
    filled: dict[str, np.ndarray] = {}
    for (label, own), out in zip(pieces.items(), block, strict=True):
        overlaps = options.overlaps
        if variables[label].auxiliary and overlaps == "refuse":
            overlaps = "first"
        if spacing.averaged:
            marks = averaged(label, own, out, seconds_of(spacing.step), spacing.regular)
            overruled = 0
        else:
            marks, overruled = merge(label, own, out, overlaps)
        if marks is not None:
            filled[label] = marks
        notes += _losses(label, own, overruled, overlaps)
    notes += [note for parsed in parsed_tables for note in parsed.raw.notes]
    texts = {column for parsed in parsed_tables for column in parsed.columns.texts}
    notes += [f"{label} cannot be used. {why}" for label, why in refused.items() if label not in texts]

    frame = pd.DataFrame(block.T, columns=list(pieces), copy=False)
    frame.insert(0, "series", pd.array([label or name for label in series], dtype="str").take(grid.codes))
    frame.insert(0, "time", grid.time)
    table = Table(frame, variables, spacing.step, grid.rows, name, " + ".join(conventions.formats), filled)
    table = replace(
        table, notes=tuple(dict.fromkeys(notes)), refused=refused, conventions=conventions, named=all(series)
    )
    return with_humidity(with_places(table, parsed_tables, pieces.get("WS", [])), known)


def _parse_all(
    raw_tables: list[RawTable], options: DataOptions, earlier: Conventions | None
) -> list[ParsedTable]:
    parsed_tables = []
    passed_over = []
    for raw in chain.from_iterable(reshaped(whole, options) for whole in raw_tables):
        try:
            stamps = read_stamps(raw, options, earlier)
        except NoTableError as error:
            passed_over.append(error)
            continue
        spent = {*stamps.spent, *key_columns(raw.frame, options, raw.format)}
        columns = sort_columns(raw, [column for column in raw.frame if column not in spent], options.missing)
        raw.frame = raw.frame.assign(**dict.fromkeys(columns.numbers, False))  # frees the raw numbers
        parsed_tables.append(ParsedTable(raw, stamps, columns))
    if not parsed_tables:
        raise passed_over[0]
    parsed_tables[0].raw.notes += [error.note for error in passed_over]
    return parsed_tables


def _check_units_key(options: DataOptions, sources: Sources) -> None:
    names = [*sources, *(column for found in sources.values() for column in found.values())]
    for name in options.units:
        if key(name) not in map(key, names):
            raise InputError(
                f"data.units names '{name}', which the data does not have. {suggest(name, names)}"
            )


def _extract(sources: Sources, extractor: Extractor) -> tuple[dict[str, list[ColumnData]], dict[str, str]]:
    """Each variable's pieces, and why the others cannot be used. One file's fault leaves the others' values."""
    extractor.judge_files(sources)
    pieces: dict[str, list[ColumnData]] = {}
    refused = {}
    for name, found in sources.items():
        own = []
        faults = {}
        for parsed, column in found.items():
            try:
                piece = extractor.piece(name, parsed, column)
                if name == "VPD":
                    beside = {
                        other: each
                        for other in ("TA", "RH")
                        for each in pieces.get(other, [])
                        if each.parsed is parsed
                    }
                    extractor.check_deficit(piece, beside)
                own.append(piece)
            except UnitError as error:
                faults[parsed] = str(error)
        if fault := (_mixed_units(own) if own else next(iter(faults.values()))):
            refused[name] = fault
            continue
        pieces[name] = own
        for parsed, fault in faults.items():
            parsed.raw.notes.append(f"{name} is left out for one file. {fault}")
    return pieces, refused


def _mixed_units(pieces: list[ColumnData]) -> str:
    """Series may differ in a unit that is not converted, as crops do; one series may not."""
    with_unit = [piece for piece in pieces if piece.unit]
    if len(with_unit) < 2:
        return ""
    first_of_series: dict[int, ColumnData] = {}
    for piece in with_unit:
        for code in np.unique(piece.parsed.codes):
            other = first_of_series.setdefault(code, piece)
            if piece.unit != other.unit and not is_same(piece.unit, other.unit):
                return (
                    f"It is in {other.unit} in {other.parsed.raw.source}, but in {piece.unit} in "
                    f"{piece.parsed.raw.source}. Convert one of them."
                )
    return ""


def _variable(name: str, pieces: list[ColumnData], chosen: bool) -> Variable:
    first = next((piece for piece in pieces if piece.unit), pieces[0])
    auxiliary = name not in QUANTITIES and not chosen and is_auxiliary(name)
    unit = first.unit if all(is_same(piece.unit or first.unit, first.unit) for piece in pieces) else ""
    return Variable(column=first.column, unit=unit, source_unit=first.source_unit, auxiliary=auxiliary)


def _overview(parsed_tables: list[ParsedTable], distinct_rows: int, spacing: Spacing) -> list[str]:
    notes = []
    was_reshaped = bool(parsed_tables[0].raw.labels)
    count = len({parsed.raw.source for parsed in parsed_tables}) if was_reshaped else len(parsed_tables)
    if count > 1:
        notes.append(f"{count} tables were read as one.")
    repeated = sum(len(parsed.at) for parsed in parsed_tables) - distinct_rows
    if spacing.averaged:
        notes.append(
            f"The rows were averaged over {in_words(spacing.step)}, and rain and sunshine added up (data.step)."
        )
    elif repeated and not was_reshaped:
        notes.append(f"{repeated:,} rows share their time with an earlier row and were merged with it.")
    return notes


def _losses(name: str, pieces: list[ColumnData], overruled: int, overlaps: str) -> list[str]:
    notes = []
    if overruled:
        notes.append(
            f"{overruled:,} values of {name} disagree with another at their time; the {overlaps} is kept."
        )
    for dropped, fate in [(False, "kept, as published"), (True, "dropped")]:
        if failed := sum(piece.failed for piece in pieces if piece.dropped == dropped):
            notes.append(
                f"{failed:,} values of {name} fail the turbulence tests and were {fate} (data.max_flag)."
            )
    return notes
