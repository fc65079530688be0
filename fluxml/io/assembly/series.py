"""Which series each row belongs to, and what the table is called."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fluxml.data.names import SITE_ID, tidy
from fluxml.data.options import DataOptions
from fluxml.errors import InputError, suggest
from fluxml.io.files.paths import stem
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.raw_table import RawTable
from fluxml.io.series_columns import key_columns

BY_FILE = "file"
_MONTH = re.compile(r"(?i)..-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_COMMONPLACE = re.compile(r"(?i)|data|input|table|export|readings|flux(es)?|weather|station|tower")
_MAX_TEXT_COLUMNS = 8
_TIME = 0  # a label that no column of a file has, as theirs are text


class _Labels(NamedTuple):
    """`codes` has each row's position in `names`."""

    codes: np.ndarray
    names: list[str]


def assign_series(
    parsed_tables: Sequence[ParsedTable], options: DataOptions, lenient: bool
) -> tuple[list[str], list[str] | None]:
    """Set each parsed table's `codes`. Returns the series' names, and the columns that told them apart.

    A name is empty if nothing names the one series. `lenient` allows a file without those columns.
    """
    keys = options.series
    if keys is None and not any(
        key_columns(parsed.raw.frame, options, parsed.raw.format) for parsed in parsed_tables
    ):
        keys = _telling_columns(parsed_tables)
    options = options.model_copy(update={"series": keys})
    labels_of = {parsed: _labels(parsed.raw, options, lenient) for parsed in parsed_tables}
    stated = {_loosely(name): name for labels in labels_of.values() for name in labels.names if name}
    for parsed, labels in labels_of.items():
        if labels.names == [""] and stated:
            labels.names[0] = next(iter(stated.values())) if len(stated) == 1 else parsed.raw.stem
    spellings = _usual_spellings(labels_of, parsed_tables[0].raw.notes)
    order = {name: code for code, name in enumerate(dict.fromkeys(spellings.values()))}
    for parsed, labels in labels_of.items():
        parsed.codes = np.array([order[spellings[name]] for name in labels.names])[labels.codes]
    return list(order), keys


def table_name(raw_tables: Sequence[RawTable], series: Sequence[str]) -> str:
    """The site's id or the one series' name; else the first file's, with its folder if that says too little."""
    if len(series) == 1 and series[0]:
        return series[0]
    sites = sorted({_site(raw) for raw in raw_tables})
    if all(sites):
        return "+".join(sites) if len(sites) <= 3 else f"{sites[0]}+{len(sites) - 1}"
    path = Path(min(raw.file for raw in raw_tables))
    name = stem(path.name)
    if len(raw_tables) > 1:
        name = re.sub(r"[-_ ]*(?<!\d)(19|20)\d\d(?!\d)年?", "", name).strip("-_ ")
    if _COMMONPLACE.fullmatch(name):
        name = f"{path.resolve().parent.name}-{name}".strip("-")
    return tidy(name) or "data"


def _site(raw: RawTable) -> str:
    for text in (raw.site, raw.stem, Path(raw.file).name, Path(raw.file).parent.name):
        if (found := SITE_ID.search(text)) and not _MONTH.fullmatch(found[0]):
            return found[0]
        if text == raw.site and text:
            return tidy(text)
    return ""


def _labels(raw: RawTable, options: DataOptions, lenient: bool) -> _Labels:
    """A series that several columns name is called like `Iowa/corn`."""
    columns = key_columns(raw.frame, options, raw.format)
    codes = np.zeros(len(raw.frame), int)
    names = [""]
    absent = [name for name in options.series or [] if raw.column(name) is None]
    if absent == [BY_FILE]:
        names = [tidy(raw.stem)]
    elif absent and (columns or not lenient):
        raise InputError(
            f"{raw.source} has no column '{absent[0]}' (data.series). {suggest(absent[0], raw.frame)}"
        )
    elif not columns:
        return _Labels(codes, [_site(raw)])
    for column in columns:
        text_codes, cells = pd.factorize(raw.frame[column], use_na_sentinel=False)
        texts = [_label(cell) for cell in cells.tolist()]
        if "" in texts and len(texts) > 1 and not raw.format.series:
            first_empty = int(np.argmax(text_codes == texts.index("")))
            raise InputError(
                f"{raw.place(first_empty)}: the column '{column}' is empty, so the "
                "row belongs to no series. Fill it in, or choose other columns with --set data.series=COLUMN."
            )
        codes, combined = pd.factorize(codes * len(texts) + text_codes)
        pairs = [divmod(number, len(texts)) for number in combined]
        names = ["/".join(filter(None, (names[name_at], texts[text_at]))) for name_at, text_at in pairs]
    return _Labels(codes, names)


def _label(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else tidy(str(cell))


def _loosely(name: str) -> str:
    return re.sub(r"\.+(?=/|$)", "", unicodedata.normalize("NFKC", name).casefold())


def _usual_spellings(labels_of: dict[ParsedTable, _Labels], notes: list[str]) -> dict[str, str]:
    """Names that differ only as typing does become the commonest, unless a file has both at one time."""
    spellings = {name: name for labels in labels_of.values() for name in labels.names}
    groups: dict[str, list[str]] = {}
    for name in spellings:
        groups.setdefault(_loosely(name), []).append(name)
    for group in groups.values():
        if len(group) == 1:
            continue
        counts = dict.fromkeys(group, 0)
        share_a_time = False
        for parsed, labels in labels_of.items():
            row_names = np.array(labels.names)[labels.codes]
            times = [np.unique(parsed.stamps.seconds[row_names == name]) for name in group]
            share_a_time |= len(np.unique(np.concatenate(times))) < sum(map(len, times))
            for name, found in zip(group, times, strict=True):
                counts[name] += len(found)
        if not share_a_time:
            usual = max(group, key=lambda name: counts[name])
            spellings |= dict.fromkeys(group, usual)
            notes.append(f"{' and '.join(group)} are taken as one series, {usual}.")
    return spellings


def _telling_columns(parsed_tables: Sequence[ParsedTable]) -> list[str] | None:
    """The fewest text columns that tell apart the rows of one time, if only one choice does."""
    alike = [parsed for parsed in parsed_tables if set(parsed.raw.frame) == set(parsed_tables[0].raw.frame)]
    texts = [
        name
        for name in parsed_tables[0].columns.texts
        if all(name in parsed.raw.frame for parsed in parsed_tables)
    ]
    times = np.concatenate([parsed.stamps.seconds for parsed in alike])
    if not texts or len(pd.unique(times)) > 0.9 * len(times):
        return None
    rows = pd.concat([parsed.raw.frame[texts] for parsed in alike], ignore_index=True)
    texts = [name for name in texts if rows[name].notna().all() and 1 < rows[name].nunique() <= len(rows) / 2]
    texts = texts[:_MAX_TEXT_COLUMNS]
    rows = pd.DataFrame({name: pd.factorize(rows[name])[0] for name in texts} | {_TIME: times})
    fewest = rows.duplicated().sum()  # the rows that repeat even with all these columns
    if fewest > len(rows) / 2 - 1:
        return None
    for size in range(1, len(texts) + 1):
        enough = [
            list(some)
            for some in combinations(texts, size)
            if rows.duplicated([*some, _TIME]).sum() == fewest
        ]
        if enough:
            groupings = {rows.groupby(some, sort=False).ngroup().to_numpy().tobytes() for some in enough}
            if len(groupings) > 1:
                return None
            parsed_tables[0].raw.notes.append(
                f"Rows that share a time are told apart by {' and '.join(enough[0])}; data.series overrides that."
            )
            return enough[0]
    return None
