import gzip
import zipfile

import openpyxl
import pytest

from fluxml.errors import InputError
from fluxml.io import limits
from fluxml.io.read import read_table
from tests.io.reading import daily, read, write


def test_thirty_years_of_half_hours_with_300_columns_are_far_within_the_limits():
    rows = 30 * 17532
    assert limits.max_rows("file", 300) > 3 * rows
    limits.check_bytes("file", rows * 300 * 20, rows * 300 * 20 // 130)


@pytest.mark.parametrize(
    ("typo", "line"), [("2200-01-02 00:00", 4), ("1020-01-01 00:00", 4), ("2030-01-01 00:00", 4)]
)
def test_a_mistyped_year_is_named(typo, line):
    stamps = ["2020-01-01 00:00", "2020-01-01 00:01", typo, "2020-01-01 00:02"]
    with pytest.raises(InputError, match=f"line {line}: the time {typo}"):
        read("time,x\n" + "".join(f"{stamp},1\n" for stamp in stamps))


def test_two_campaigns_years_apart_are_read():
    days = [f"{year}-01-0{day},1\n" for year in (2005, 2020) for day in (1, 2, 3)]
    assert (read("date,x\n" + "".join(days)).rows >= 0).sum() == 6


def test_too_many_columns_or_rows(monkeypatch):
    with pytest.raises(InputError, match="line 1: there are 5,001 columns"):
        read(daily(",".join(f"c{n}" for n in range(5000)), ",".join("1" * 5000)))
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(InputError, match="data row 4"):
        read(daily("x", 1, 2, 3, 4, 5))


def test_what_unpacks_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RATIO_FROM", 2**20)
    text = daily("x", 1, 2).encode() + b"\n" * 2**23
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    for path in (write("a.gz", gzip.compress(text)), "a.zip"):
        with pytest.raises(InputError, match="unpacks to more than"):
            read_table([path])
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="GiB"):
        read(text)


def test_a_stray_cell_cannot_blow_up_a_workbook():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = "time", 1
    book.save("a.xlsx")
    with pytest.raises(InputError, match="row 1,000,000"):
        read_table(["a.xlsx"])


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"time,x\n",
        b"a,b\n1,2\n",
        bytes(range(256)) * 9,
        b"PK\x03\x04junk",
        b"PAR1junk",
        b"\xd0\xcf\x11\xe0junk",
        gzip.compress(b"time,x\n" * 99)[:-9],
    ],
    ids=["empty", "header", "no time", "binary", "zip", "parquet", "xls", "cut gzip"],
)
def test_what_is_no_table_is_named(content):
    with pytest.raises(InputError, match=r"a\.csv"):
        read(content)
