from datetime import datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest

from fluxml.errors import InputError
from fluxml.io.read import read_table
from tests.io.reading import noted, read, times, write


def stamped(header, *stamps):
    return "\n".join([f"{header},x", *(f"{stamp},{value}" for value, stamp in enumerate(stamps))])


@pytest.mark.parametrize(
    ("header", "stamps", "first", "step"),
    [
        ("year", [1999, 2000], "1999-01-01 00:00", "YS"),
        ("date", ["1999-12-31", "2000-12-31"], "1999-01-01 00:00", "YS"),
        ("year,month", ["1999,12", "2000,1"], "1999-12-01 00:00", "MS"),
        ("year,month", ["1999,Dec", "2000,january"], "1999-12-01 00:00", "MS"),
        ("month", ["2000-01", "2000-02"], "2000-01-01 00:00", "MS"),
        ("date", ["2000-01-31", "2000-02-29", "2000-03-31"], "2000-01-01 00:00", "MS"),
        ("date", [43831, 43832], "2020-01-01 00:00", "86400s"),
        ("date", ["1/13/20", "1/14/20"], "2020-01-13 00:00", "86400s"),
        ("date", ['"Jan 5, 2020"', '"January 6, 2020"'], "2020-01-05 00:00", "86400s"),
        ("time", [1577836800, 1577836860], "2020-01-01 00:00", "60s"),
        ("time", [2020010105, 2020010106], "2020-01-01 05:00", "3600s"),
        ("time", ["2019-12-31 24:00", "2020-01-01 01:00"], "2020-01-01 00:00", "3600s"),
        ("date,time", ["43831,0.5", "43831,0.520833"], "2020-01-01 12:00", "1800s"),
        ("date,hour", ["2020-01-01,23", "2020-01-01,24"], "2020-01-01 23:00", "3600s"),
        ("year,time", ["2020,2020-03-01 05:00", "2020,2020-03-01 06:00"], "2020-03-01 05:00", "3600s"),
        ("TIMESTAMP_END", [202001010030, 202001010100], "2020-01-01 00:00", "1800s"),
        (
            "time",
            ["2020-01-01 00:00:02", "2020-01-01 00:04:59.6", "2020-01-01 00:10"],
            "2020-01-01 00:00",
            "300s",
        ),
    ],
)
def test_ways_to_write_a_time(header, stamps, first, step):
    table = read(stamped(header, *stamps))
    assert (times(table)[0], table.step, list(table.values("x"))) == (first, step, list(range(len(stamps))))


@pytest.mark.parametrize("dates", [("01/02/2020", "01/03/2020"), ("01.02.20", "01.03.20")])
def test_a_date_in_doubt_is_refused_with_the_key_that_settles_it(dates):
    with pytest.raises(InputError, match=r"a\.csv, line 2.*data\.day_first"):
        read(stamped("date", *dates))
    assert times(read(stamped("date", *dates), day_first=True))[0] == "2020-02-01 00:00"
    assert times(read(stamped("date", *dates), day_first=False))[0] == "2020-01-02 00:00"


@pytest.mark.parametrize("bad", ["2020-02-30 00:00", "2020-01-01 25:00", "", "soon", "2020-01-01 02:20"])
def test_a_row_of_readings_without_a_good_time_is_named(bad):
    with pytest.raises(InputError, match=r"a\.csv, line 5"):
        read(stamped("time", "2020-01-01 00:00", "2020-01-01 01:00", "2020-01-01 02:00", bad))


def test_elapsed_seconds_are_no_years():
    with pytest.raises(InputError, match="'1800' in time is not a time"):
        read(stamped("time", 1800, 3600, 5400))


def test_the_user_names_the_time_and_its_convention():
    table = read(stamped("Y,M,D,H", "2020,1,1,1", "2020,1,1,2"), time=["Y", "M", "D", "H"], stamp="end")
    assert (times(table), list(table.variables)) == (["2020-01-01 00:00", "2020-01-01 01:00"], ["x"])


def test_two_named_columns_may_be_year_and_month():
    assert times(read(stamped("Y,M", "2020,1", "2020,2"), time=["Y", "M"]))[1] == "2020-02-01 00:00"


def test_offsets_move_to_the_sites_clock():
    path = write("a.csv", stamped("time", "2020-06-01T12:00Z", "2020-06-01T15:00+02:00"))
    assert times(read_table([path])) == ["2020-06-01 12:00", "2020-06-01 13:00"]
    assert times(read_table([path], utc_offset=-8)) == ["2020-06-01 04:00", "2020-06-01 05:00"]


def test_daylight_saving_needs_the_zone():
    text = stamped("time", *(f"2021-10-31 0{hour}:00" for hour in (1, 2, 2, 3)))
    with pytest.raises(InputError, match=r"line 3.*line 4.*data\.timezone"):
        read(text)
    table = read(text, timezone="Europe/Berlin")
    assert (times(table)[0], list(table.values("x"))) == ("2021-10-31 00:00", [0, 1, 2, 3])
    assert noted(table, "UTC+1")
    with pytest.raises(InputError, match=r"line 3.*skipped"):
        read(stamped("time", "2021-03-28 01:00", "2021-03-28 02:00"), timezone="Europe/Berlin")


def test_a_workbooks_own_dates_and_times():
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "x"])
    book.active.append([datetime(2020, 1, 1), time(23, 30), 1])
    book.active.append([datetime(2020, 1, 1), timedelta(hours=24), 2])
    book.create_sheet("Notes").append(["Measured by", "the station"])
    book.save("a.xlsx")
    table = read_table(["a.xlsx"])
    assert times(table) == ["2020-01-01 23:30", "2020-01-02 00:00"]
    assert noted(table, "sheet Notes holds no table")


def test_a_parquet_index_is_the_time():
    pd.DataFrame(
        {"x": [1, 2]}, pd.date_range("2020-07-01", periods=2, freq="h", tz="Asia/Shanghai")
    ).to_parquet("a")
    assert times(read_table(["a"])) == ["2020-07-01 00:00", "2020-07-01 01:00"]
