"""Tables in text files."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice, pairwise

import pandas as pd

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.files.paths import stem
from fluxml.io.format import Format, offered
from fluxml.io.limits import check_shape, max_rows
from fluxml.io.raw_table import NoTableError, RawTable
from fluxml.io.series_columns import key_columns
from fluxml.io.text.header import HEAD_ROWS, Header, find_header, is_data
from fluxml.io.text.numbers import decimal_mark

_HEAD_BYTES = 2**20
_COMMON_MISSING = ["", "NA", "NAN", "NaN", "nan", "#N/A", "null"]  # the rest take a slower way
_QUOTED_CELL = re.compile(r'(?m)(?<![^,;\t|\n])"(?:[^"]|"")*+"(?=[,;\t|]|\r?$)')
_ADVICE = "Mend that line; a cell that holds the separator needs quotes around it."


def text_tables(source: str, text: bytes, options: DataOptions) -> Iterator[RawTable]:
    """`text` is UTF-8. Some formats hold several tables in a file: one for each gauge."""
    starts = [0]
    for format in offered(options):
        if format.table_start and text.find(format.table_start.encode(), 0, _HEAD_BYTES) >= 0:
            starts += [match.end() for match in re.finditer(format.table_end.encode(), text)]
    lines_before = 0
    for start, end in pairwise([*sorted(starts), len(text)]):
        block = text[start:end]
        try:
            yield _raw_table(source, block, lines_before, options)
        except NoTableError:
            if start == 0:  # what follows the end of a table need not be another
                raise
        if end < len(text):
            lines_before += block.count(b"\n")


def _raw_table(source: str, text: bytes, lines_before: int, options: DataOptions) -> RawTable:
    head = _head(text)
    separator, header, format = _without_header(head, options) or _dialect(source, head, options)
    columns = header.columns
    first_line = lines_before + header.first_line + 1
    most = max_rows(f"{source}, line {lines_before + header.at + 1}", len(columns))
    sample = header.rows[header.data_at :]
    decimal = decimal_mark(cell for row in sample for cell in row) or options.decimal or ""
    width = max(len(columns), len(sample[0]))
    start = sum(map(len, islice(io.BytesIO(text), header.first_line)))
    body = io.BytesIO(_without_comments(text, separator, width, start))
    body.seek(start)
    # The names of series are kept as text, so that 007 keeps its zeros and NA is no missing value.
    labels = {columns.index(name) for name in key_columns(columns, options, format)}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                body,
                sep=r"\s+" if separator == " " else separator,
                names=range(width + 1),
                nrows=most + 1,
                decimal="," if decimal == "," and separator != "," else ".",
                dtype=dict.fromkeys(labels, "str"),
                na_values={at: [""] if at in labels else _COMMON_MISSING for at in range(width + 1)},
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as failure:
        raise _parser_fault(source, first_line, str(failure)) from None
    check_shape(source, len(frame), len(columns))
    frame.index = pd.RangeIndex(first_line, first_line + len(frame))
    named = max(len(columns), len(header.rows[header.at]))
    too_long = frame.index[frame.iloc[:, named:].notna().any(axis=1)]
    if len(too_long):
        raise InputError(f"{source}, line {too_long[0]} has more cells than column names. {_ADVICE}")
    raw = RawTable.under(
        header, format, source, stem(source), frame.iloc[:, : len(columns)].set_axis(columns, axis=1)
    )
    raw.decimal = decimal
    raw.row_word = "line"
    if not format.columns:
        _check_short_lines(raw, frame.iloc[:, : len(columns)], text, start, separator, lines_before)
    return raw


def _parser_fault(source: str, first_line: int, message: str) -> InputError:
    """pandas names the line that is too long, or the row in which a quote opens, counted from the first of data."""
    if line := re.search(r"in line (\d+)", message):
        return InputError(
            f"{source}, line {first_line + int(line[1]) - 1} has more cells than column names. {_ADVICE}"
        )
    row = re.search(r"at row (\d+)", message)
    place = f"{source}, line {first_line + int(row[1])}" if row else source
    return InputError(f"{place} has an open quote. {_ADVICE}")


def _head(text: bytes) -> list[str]:
    """The first lines. A row whose quoted cells hold line breaks is put on its first line, and its others are empty."""
    lines = [line.decode(errors="ignore") for line in islice(io.BytesIO(text[:_HEAD_BYTES]), HEAD_ROWS)]
    if not any(line.count('"') % 2 for line in lines):
        return lines
    marked = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\r", "").replace("\n", "\0"), "".join(lines))
    head = []
    for row in io.StringIO(marked):
        head.append(row.replace("\0", " "))
        head += ["\n"] * row.count("\0")
    return head


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip().replace("\t", " ") if separator == " " else line
    try:
        return next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell too long to be part of a table
        return []


def _without_header(head: list[str], options: DataOptions) -> tuple[str, Header, Format] | None:
    """The separator, header and format of a file whose format has no row of names, and supplies them itself."""
    text = "".join(head[:100])
    for format in offered(options):
        if not (format.columns and re.search(format.title, text)):
            continue
        for at, line in enumerate(head[: 100 if format.title else 3]):
            separator = next((mark for mark in ";\t|," if mark in line), " ")
            cells = _cells(line, separator)
            if re.fullmatch(format.first_row, " ".join(cells)):
                rows = [[" ".join(head[:at])], format.columns, cells]
                return separator, Header(rows, at=1, data_at=2, lines_above=at), format
    return None


def _dialect(source: str, head: list[str], options: DataOptions) -> tuple[str, Header, Format]:
    """The separator under which the first lines have the best header; failing all others, spaces."""
    for separators in (",;\t|", " "):
        headers = {}
        for separator in separators:
            if any(separator in line for line in head):
                rows = (_cells(line, separator) for line in head)
                if header := find_header(rows, options.time or []):
                    headers[separator] = header
        if headers:
            separator = max(headers, key=lambda each: headers[each].score)
            header = headers[separator]
            return separator, header, header.format(options)
    raise NoTableError(source)


def _without_comments(text: bytes, separator: str, width: int, start: int) -> bytes:
    """Empty the comment lines among the data. One with a cell for each column is kept, as a station may be called #1."""
    if text.find(b"#", start) < 0:
        return text

    def kept(line: re.Match[bytes]) -> bytes:
        return line[0] if line[0].count(separator.encode()) == width - 1 else b"\n"

    return text[:start] + re.sub(rb"\n#.*", kept, text[start:])


def _check_short_lines(
    raw: RawTable, frame: pd.DataFrame, text: bytes, start: int, separator: str, lines_before: int
) -> None:
    """A line that lacks a cell puts values in the wrong columns, unless the file drops empty last cells."""
    mark = separator.encode()
    width = frame.shape[1]
    suspects = frame.index[frame.iloc[:, -1].isna()] - lines_before - 1
    if suspects.empty or (mark != b" " and text.count(mark, start) == (width - 1) * len(frame)):
        return
    lines = text.split(b"\n")
    line_count = len(lines) if lines[-1] else len(lines) - 1
    if frame.index[-1] - lines_before != line_count:
        return  # cells hold line breaks, so rows are not lines
    counts = ((at, len(lines[at].split()) if mark == b" " else lines[at].count(mark) + 1) for at in suspects)
    short = [at for at, count in counts if 1 < count < width and not lines[at].startswith(b"#")]
    if mark != b" " and len(short) > max(2, len(frame) // 100):
        return
    for at in short:
        if is_data([cell.strip() for cell in _cells(lines[at].decode(), separator)]):
            place = f"{raw.source}, line {lines_before + at + 1}"
            if at != len(lines) - 1:
                raise InputError(
                    f"{place} has fewer cells than column names. Add the empty cells, or remove it."
                )
            raw.frame = raw.frame.iloc[:-1]
            raw.notes.append(f"{place} is cut off and was left out.")
