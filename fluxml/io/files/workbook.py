"""Tables in spreadsheets."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.files.contents import ZIP
from fluxml.io.files.paths import stem
from fluxml.io.limits import check_bytes, check_shape, is_mostly_padding
from fluxml.io.raw_table import WORKSHEET, NoTableError, RawTable
from fluxml.io.text.header import find_header


def workbook_tables(source: str, content: bytes, options: DataOptions) -> Iterator[RawTable | NoTableError]:
    """Every worksheet that is not empty."""
    try:
        if content.startswith(ZIP):
            _check_extent(source, zipfile.ZipFile(io.BytesIO(content)), len(content))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        worksheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile) as failure:
        raise InputError(
            f"{source} cannot be read as a workbook: {failure}. Save it again as xlsx."
        ) from None
    worksheets = {name: worksheet for name, worksheet in worksheets.items() if worksheet.height}
    for name, worksheet in worksheets.items():
        label = source + WORKSHEET + name if len(worksheets) > 1 else source
        own_stem = name if len(worksheets) > 1 else stem(source)
        check_shape(label, worksheet.height, worksheet.width)
        rows = worksheet.to_python(skip_empty_area=False)
        header = find_header(([_text(cell) for cell in row] for row in rows), options.time or [])
        if header is None:
            yield NoTableError(label)
            continue
        frame = pd.DataFrame(rows[header.data_at :], range(header.data_at + 1, len(rows) + 1), dtype=object)
        frame = frame.iloc[:, : len(header.columns)].set_axis(header.columns, axis=1)
        frame = frame.mask(frame.eq("")).infer_objects()
        for column in frame.columns[[dtype.kind in "Om" for dtype in frame.dtypes]]:
            frame[column] = frame[column].astype(object).map(_text, na_action="ignore")
        raw = RawTable.under(header, header.format(options), label, own_stem, frame)
        raw.decimal = options.decimal or ""
        yield raw


def _text(cell: Any) -> str:
    if isinstance(cell, timedelta):  # how a workbook holds 24:00
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return f"{cell:.17g}" if isinstance(cell, float) else str(cell)


def _check_extent(source: str, archive: zipfile.ZipFile, packed: int) -> None:
    """A worksheet is held as a full rectangle, so one stray cell far away could exhaust memory."""
    check_bytes(source, sum(member.file_size for member in archive.infolist()), packed)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            xml = archive.read(name)
            letters = height = count = 0  # the widest column's name has this many letters
            for cell in re.finditer(rb'c r="([A-Z]+)(\d+)"[^>/]*>', xml):
                letters = max(letters, len(cell[1]))
                height = max(height, int(cell[2]))
                count += 1
            if is_mostly_padding(min(26**letters, 16384) * height, 26 * count):
                raise InputError(
                    f"{source}: its cells reach to row {height:,}, but nearly all are empty. Delete the "
                    "stray cells below and to the right of the table."
                )
