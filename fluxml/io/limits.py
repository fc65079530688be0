"""How much data is read. docs/data.md states these figures."""

from fluxml.errors import InputError

MAX_BYTES = 4 * 2**30  # of one file, after decompression
MAX_RATIO = 500  # of unpacked to packed size; even a nearly constant table shrinks only about 130 times
RATIO_FROM = 2**28  # a smaller file may have any ratio
MAX_COLUMNS = 5000
MAX_ROWS = 20_000_000
MAX_CELLS = 500_000_000
MAX_PADDING = 20  # cells held for each one that the file has
PADDING_FROM = 20_000_000  # fewer cells may be padded to any degree


def check_bytes(source: str, size: int, packed: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} holds more than {MAX_BYTES / 2**30:g} GiB. Leave out columns or years.")
    if size > max(RATIO_FROM, MAX_RATIO * packed):
        raise InputError(
            f"{source} unpacks to more than {MAX_RATIO} times its size, which no table of measurements "
            "does. If it is one, unpack it first."
        )


def max_rows(place: str, columns: int) -> int:
    """How many rows a table of this width may have."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{place}: there are {columns:,} columns, and at most {MAX_COLUMNS:,} are read. A row must "
            "be one time and a column one variable."
        )
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_shape(source: str, rows: int, columns: int) -> None:
    if rows > (most := max_rows(source, columns)):
        raise InputError(
            f"{source}, data row {most + 1:,}: at most {most:,} rows of {columns} columns are read. "
            "Leave out columns or years."
        )


def is_mostly_padding(held: int, given: int) -> bool:
    return held > max(PADDING_FROM, MAX_PADDING * given)
