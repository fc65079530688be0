"""Opening files of any kind, and data frames, as raw tables."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.data.options import DataOptions
from fluxml.data.units import stated
from fluxml.errors import InputError
from fluxml.io.files.contents import ZIP, contents
from fluxml.io.files.netcdf import SIGNATURES, netcdf_frame
from fluxml.io.files.paths import expand, file_names, stem
from fluxml.io.format import recognise
from fluxml.io.limits import check_shape
from fluxml.io.raw_table import NoTableError, RawTable
from fluxml.io.text.delimited import text_tables
from fluxml.io.text.encoding import as_utf8
from fluxml.io.text.header import Header, distinct, is_data

_PARQUET = b"PAR1"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ENCODINGS = {"gb18030": "Chinese (GBK)", "cp1252": "Western (Latin-1)"}


def read_raw_tables(paths: Sequence[str | Path], options: DataOptions) -> list[RawTable]:
    """What is no table is passed over in a folder, archive or workbook, but not if the user named it."""
    raw_tables: list[RawTable] = []
    passed: list[NoTableError] = []
    for path, named in expand(paths).items():
        found: list[RawTable | NoTableError] = []
        for source, content in contents(path):
            try:
                found += _open(source, content, options)
            except NoTableError as error:
                found.append(error)
        tables = [item for item in found if isinstance(item, RawTable)]
        passed += [item for item in found if isinstance(item, NoTableError)]
        if named and not tables:
            raise NoTableError(str(path))
        raw_tables += tables
    if not raw_tables:
        raise passed[0] if passed else InputError("No data file was given.")
    names = file_names(raw.file for raw in raw_tables if raw.source == raw.file)
    for raw in raw_tables:
        raw.stem = names.get(raw.source, raw.stem)  # a worksheet keeps its name
    raw_tables[0].notes += [error.note for error in passed]
    return raw_tables


def _open(source: str, content: bytes, options: DataOptions) -> Iterator[RawTable | NoTableError]:
    if content.startswith((ZIP, _OLD_EXCEL)):
        from fluxml.io.files.workbook import workbook_tables

        yield from workbook_tables(source, content, options)
    elif content.startswith(_PARQUET):
        yield frame_table(_parquet(source, content), source, options)
    elif content.startswith(SIGNATURES):
        yield frame_table(netcdf_frame(source, content), source, options)
    else:
        text, encoding = as_utf8(source, content, options.encoding)
        for raw in text_tables(source, text, options):
            if encoding in _ENCODINGS and not options.encoding:
                raw.notes.append(f"Text was read as {_ENCODINGS[encoding]}; data.encoding overrides that.")
            yield raw


def _parquet(source: str, content: bytes) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_shape(source, file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas()
    except (pyarrow.ArrowException, OSError) as failure:
        raise InputError(f"{source} cannot be read as parquet: {failure}. Fetch it again.") from None


def frame_table(given: pd.DataFrame, source: str, options: DataOptions) -> RawTable:
    """The frame's columns are the header. Its first rows, or its `attrs`, may still give their units."""
    check_shape(source, *given.shape)
    if any(given.index.names) or isinstance(given.index, pd.DatetimeIndex):
        names = [name or "time" for name in given.index.names]
        if not set(names) & set(given.columns):
            given = given.rename_axis(names).reset_index()
    head = given.iloc[:50].to_numpy(object)
    starts_with_data = any(
        dtype.kind in "fiuM" and pd.notna(head[:1, at]).any() for at, dtype in enumerate(given.dtypes)
    )
    under_names = [] if starts_with_data else _rows_above_data(head[:3])
    header = Header([distinct(map(str, given.columns)), *under_names], at=0, data_at=1 + len(under_names))
    frame = given.set_axis(header.columns, axis=1).set_axis(pd.RangeIndex(1, len(given) + 1))
    format = recognise(options, header.columns, rows=head[len(under_names) :].tolist())
    raw = RawTable.under(header, format, source, stem(source), frame.iloc[len(under_names) :])
    units = {name: stated(unit) for name, unit in given.attrs.get("units", {}).items() if stated(unit)}
    raw.units = units | raw.units
    raw.decimal = options.decimal or ""
    raw.row_word = "data row"
    return raw


def _rows_above_data(first_rows: np.ndarray) -> list[list[str]]:
    """The rows before the first that holds data, or none if no row does."""
    above: list[list[str]] = []
    for row in first_rows:
        cells = ["" if cell is None or cell != cell else str(cell).strip() for cell in row]
        if is_data(cells):
            return above
        above.append(cells)
    return []
