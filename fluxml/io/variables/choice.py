"""Which column of each raw table becomes which variable."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fluxml.data.names import key, split_unit
from fluxml.data.options import DataOptions
from fluxml.data.table import DAY
from fluxml.data.units import is_convertible
from fluxml.errors import InputError, suggest
from fluxml.io.format import look_up
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.variables.flags import filled_marks
from fluxml.io.variables.vocabulary import QUANTITIES, Rank, canonical_name, identify, unfilled

MIN_SHARE = 0.25  # a column with fewer measured values than this share of its best rival's comes after it
Sources = dict[str, dict[ParsedTable, str]]


class _Rival(NamedTuple):
    """A name that could be a variable's, and the column that has it in each table."""

    rank: Rank
    columns: dict[ParsedTable, str]


def choose_columns(
    parsed_tables: Sequence[ParsedTable], options: DataOptions, remembered: Mapping[str, str]
) -> Sources:
    """The user's choice comes first, then a saved model's, then the names. Other columns keep their own."""
    sources: Sources = {}
    for name, wanted in {**remembered, **options.columns}.items():
        found = {parsed: column for parsed in parsed_tables if (column := parsed.raw.column(wanted))}
        if found:
            sources[canonical_name(name)] = found
        elif name in options.columns:
            columns = [column for parsed in parsed_tables for column in parsed.raw.frame]
            raise InputError(
                f"{parsed_tables[0].raw.source} has no column '{wanted}' (data.columns.{name}). {suggest(wanted, columns)}"
            )
    first = parsed_tables[0].raw
    fixed = set(sources)
    choices = []
    for name, rivals in _candidates(parsed_tables, _taken(sources), options).items():
        if name in fixed and name not in remembered:
            continue
        ranked = _ranked(rivals, options)
        sources[name] = _cover(sources.get(name, {}), ranked)
        used = list(dict.fromkeys(sources[name].values()))
        if len(set(map(key, used))) > 1:
            first.notes.append(f"{name} comes from {' and '.join(used)}, in different files.")
        offered = dict.fromkeys(column for group in ranked for column in group.values())
        spare = [column for column in offered if column not in used and unfilled(column) != unfilled(used[0])]
        if spare and not first.format.continued:
            more = f" or {len(spare) - 1} more" if len(spare) > 1 else ""
            choices.append(f"{name} is {used[0]}, not {spare[0]}{more}")
    if choices:
        first.notes.append(
            f"Several columns could be one variable: {'; '.join(choices)}. "
            "Choose with --set data.columns.VARIABLE=COLUMN."
        )
    order = {name: at for at, name in enumerate(QUANTITIES)}
    sources = dict(sorted(sources.items(), key=lambda item: order.get(item[0], len(order))))
    return sources | _own_names(parsed_tables, sources)


def _taken(sources: Sources) -> set[tuple[ParsedTable, str]]:
    return {pair for found in sources.values() for pair in found.items()}


def _candidates(
    parsed_tables: Sequence[ParsedTable], taken: set[tuple[ParsedTable, str]], options: DataOptions
) -> dict[str, dict[str, _Rival]]:
    """For each variable, by key, the columns that its names suggest."""
    candidates: dict[str, dict[str, _Rival]] = {}
    for parsed in parsed_tables:
        for column in sorted(parsed.columns.numbers, key=lambda column: column not in QUANTITIES):
            unit = parsed.raw.units.get(column, "")
            if (parsed, column) in taken or not (known := identify(column, parsed.raw.format, unit)):
                continue
            name, rank = known
            if key(column) == "p" and _is_pressure(parsed, column):
                name = "PA"
                rank = rank._replace(last_resort=True)
            foreign = unit and name in QUANTITIES and not is_convertible(unit, QUANTITIES[name].unit)
            if foreign and key(column) != key(name) and name not in options.units:
                parsed.raw.notes.append(f"The column '{column}' is in {unit}, so it is not taken as {name}.")
                continue
            rivals = candidates.setdefault(name, {})
            rival = rivals.setdefault(key(column), _Rival(rank, {}))
            rival.columns.setdefault(parsed, column)
    return candidates


def _is_pressure(parsed: ParsedTable, column: str) -> bool:
    """Whether a column called P is pressure. Without a unit it is if it never falls to 50, as rain would."""
    if unit := parsed.raw.units.get(column):
        return is_convertible(unit, "kPa")
    return parsed.step_seconds <= DAY and np.fmin.reduce(parsed.columns.numbers[column]) > 50


def _ranked(rivals: dict[str, _Rival], options: DataOptions) -> list[dict[ParsedTable, str]]:
    groups = [rival.columns for rival in sorted(rivals.values(), key=lambda rival: rival.rank)]
    if len(groups) == 1:
        return groups
    present = np.zeros(len(groups))
    measured = np.zeros(len(groups))
    for at, group in enumerate(groups):
        for parsed, column in group.items():
            marks = filled_marks(parsed, column, options.max_fill_flag)
            count = np.isfinite(parsed.columns.numbers[column]).sum()
            present[at] += count
            measured[at] += count - (0 if marks is None else marks.sum())
    counts = measured if measured.any() else present
    return [groups[at] for at in np.argsort(counts < MIN_SHARE * counts.max(), kind="stable")]


def _cover(first: dict[ParsedTable, str], ranked: list[dict[ParsedTable, str]]) -> dict[ParsedTable, str]:
    """A lesser column is taken only from a raw table whose times the better ones leave mostly open."""
    chosen = dict(first)
    for group in ranked:
        covered = [parsed.at for parsed in chosen]
        for parsed, column in group.items():
            if parsed not in chosen and (
                not covered or np.isin(parsed.at, np.concatenate(covered)).mean() <= 0.5
            ):
                chosen[parsed] = column
    return chosen


def _own_names(parsed_tables: Sequence[ParsedTable], sources: Sources) -> Sources:
    """The columns that are no known variable, each under a name that is still free."""
    taken = _taken(sources)
    own: Sources = {}
    spellings: dict[str, str] = {}
    for parsed in parsed_tables:
        for column in [*parsed.columns.numbers, *parsed.columns.faults]:
            format = parsed.raw.format
            if (parsed, column) in taken or (format.continued and look_up(format.names, column) in sources):
                continue
            bare = split_unit(column)[0]
            name = spellings.setdefault(bare.casefold(), bare)
            if parsed in own.get(name, {}):
                name = column
            while name in sources or name in ("time", "series") or parsed in own.get(name, {}):
                name += "_other"
            own.setdefault(name, {})[parsed] = column
    return own
