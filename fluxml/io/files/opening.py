"""Opening files of any kind, and data frames, as raw tables."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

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

_PARQUET, _OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"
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
    raw_tables[0].notes += [
        f"{error.source} holds no table with a time and was passed over." for error in passed
    ]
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
        given = given if set(names) & set(given.columns) else given.rename_axis(names).reset_index()
    rows = [distinct(map(str, given.columns))]
    head = given.iloc[:50].to_numpy(object)
    if not any(dtype.kind in "fiuM" and pd.notna(head[:1, i]).any() for i, dtype in enumerate(given.dtypes)):
        for row in head[:3]:
            cells = ["" if cell is None or cell != cell else str(cell).strip() for cell in row]
            if is_data(cells):
                break
            rows.append(cells)
        rows = rows if len(rows) <= min(3, len(given)) else rows[:1]
    header = Header(rows, 0, len(rows), (True, 0, 0))
    frame = (
        given.set_axis(header.columns, axis=1)
        .set_axis(pd.RangeIndex(1, len(given) + 1))
        .iloc[len(rows) - 1 :]
    )
    format = recognise(options, header.columns, rows=head[len(rows) - 1 :].tolist())
    raw = RawTable.under(header, format, source, stem(source), frame)
    raw.units = {
        name: stated(unit) for name, unit in given.attrs.get("units", {}).items() if stated(unit)
    } | raw.units
    raw.decimal, raw.row_word = options.decimal or "", "data row"
    return raw
