import numpy as np
import pytest

from fluxml.errors import InputError
from fluxml.io.text.encoding import as_utf8
from tests.io.reading import daily, noted, read


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('"1,234.5"', 1234.5),
        ("−2.5", -2.5),
        ("１２.５", 12.5),
        ("(2.5)", -2.5),
        ("1 234.5", 1234.5),
        ("1.5D2", 150),
    ]
    + [(none, np.nan) for none in ("-", "INF", "#DIV/0!", "-9999.0", "-7999", "-99.9", "9999", "Ice")],
)
def test_ways_to_write_a_number(cell, value):
    np.testing.assert_array_equal(read(daily("x", "1.5", cell, "2")).values("x"), [1.5, value, 2])


def test_a_code_that_could_be_a_reading_stays_among_its_like():
    assert list(read(daily("H,flow", "-99,9999", "-80,9000")).matrix(["H", "flow"])[0]) == [-99, 9999]
    assert np.isnan(read(daily("x", "-1", "0"), missing=-1).values("x")[0])


def test_codes_go_before_conversion():
    np.testing.assert_allclose(read(daily("TA (K)", "-9999", "283.15")).values("TA"), [np.nan, 10])


def test_a_comma_in_doubt_is_refused():
    text = daily("x", '"1,234"', "999")
    with pytest.raises(InputError, match=r"line 2.*data\.decimal"):
        read(text).values("x")
    assert read(text, decimal="comma").values("x")[0] == 1.234
    assert read(text, decimal="point").values("x")[0] == 1234


def test_a_stray_word_is_named_and_many_stop_only_their_column():
    table = read(daily("x,y", "1,a1", "about 2,a2", "3,3", "4,4", "5,5"))
    assert noted(table, "line 3: 'about 2'")
    assert np.isnan(table.values("x")[1])
    with pytest.raises(InputError, match="line 2: 'a1'"):
        table.values("y")


@pytest.mark.parametrize(
    ("row", "cause"),
    [("1,5,2", "more cells"), ("1,5,2,5,3", "more cells"), ("7", "fewer cells"), ('"1,2', "quote")],
)
def test_a_line_whose_cells_would_shift_is_named(row, cause):
    with pytest.raises(InputError, match=f"line 3 has .*{cause}"):
        read(daily("x,y", "1,2", row, "3,4"))


def test_totals_repeated_headers_and_a_cut_last_line_are_left_out():
    table = read(daily("x,y", "1,2", "3,4") + "date,x,y\nTotal,4,6\n2020-01-03,5")
    assert table.matrix(["x", "y"]).tolist() == [[1, 2], [3, 4]]
    assert noted(table, "line 6 is cut off")
    assert noted(table, "Such rows (2)")


@pytest.mark.parametrize(
    ("header", "name", "value", "converted"),
    [
        ("Rg [MJ/m²/d]", "SW_IN", 8.64, 100),
        ("Rn (W·m⁻²)", "NETRAD", 5, 5),
        ("NEE [µmol+1s-1m-2]", "NEE", 5, 5),
        ("NEE (mgCO2/(m2·s))", "NEE", 0.04401, 1),
        ("NEE (g C m-2 day-1)", "NEE", 1.0377504, 1),
        ("气温（℃）", "TA", 5, 5),
        ("wind (km/h)", "WS", 36, 10),
        ("SWC (m3/m3)", "SWC", 0.3, 30),
        ("precip (in)", "P", 1, 25.4),
        ("flow (cfs)", "flow", 1000, 28.316846592),
        ("level (cm)", "level", 5, 5),
    ],
)
def test_stated_units_are_converted(header, name, value, converted):
    assert read(daily(header, value, value)).values(name)[0] == pytest.approx(converted)


@pytest.mark.parametrize(
    ("name", "values", "first", "unit"),
    [
        ("TA", (283.15, 290), 10, "K"),
        ("RH", (0.5, 0.9), 50, "fraction"),
        ("VPD", (800, 90, 400), 8, "Pa"),
        ("PA", (990, 1001), 99, "hPa"),
    ],
)
def test_an_unmistakable_unit_is_converted_and_noted(name, values, first, unit):
    table = read(daily(name, *values))
    assert (table.values(name)[0], table.variables[name].source_unit) == (pytest.approx(first), unit)
    assert noted(table, f"read as {unit}")


def test_a_deficit_in_kilopascals_is_betrayed_by_the_humidity():
    assert read(daily("TA,RH,VPD", *["20,50,1.17"] * 3)).values("VPD")[0] == pytest.approx(11.7)
    assert read(daily("TA,RH,VPD", *["20,95,1.17"] * 3)).values("VPD")[0] == 1.17


@pytest.mark.parametrize("header", ["TA", "TA (°C)", "TA [furlongs]"])
def test_an_odd_column_stops_only_those_who_use_it(header):
    text = daily(f"{header},x", "50,1", "77,2", "95,3")
    table = read(text)
    assert noted(table, "TA cannot be used")
    assert table.values("x")[0] == 1
    with pytest.raises(InputError, match=r"a\.csv.*data\.units\.TA"):
        table.values("TA")
    assert read(text, units={"TA": "degF"}).values("TA") == pytest.approx([10, 25, 35])


def test_a_spike_is_missing_and_noted():
    table = read(daily("TA", 10, 850, 12))
    assert np.isnan(table.values("TA")[1])
    assert noted(table, "outside -90 to 70")


def test_a_name_in_another_unit_is_another_thing():
    assert list(read(daily("pressure (m)", 1, 2)).variables) == ["pressure"]
    assert read(daily("H (m)", 1, 2), columns={"level": "H"}).label("level") == "level (m)"


@pytest.mark.parametrize(("header", "name"), [("humidity", "RH"), ("cover (%)", "cover")])
def test_a_column_in_per_cent_may_have_the_sign_in_its_cells(header, name):
    np.testing.assert_array_equal(read(daily(header, "81.5%", "", "7 %")).values(name), [81.5, np.nan, 7])


def test_percentages_in_another_column_still_label_its_rows():
    rows = [f"2020-01-0{day},{share},{day}" for share in ("50%", "100%") for day in (1, 2, 3)]
    assert read("\n".join(["date,irrigation,height", *rows])).series == ["50%", "100%"]


def test_a_quoted_cell_may_hold_a_line_break_in_the_header_and_in_the_first_row():
    table = read(
        'A 12" gauge\r\nstation,date,"TA\r\n(K)"\r\n"Mill\r\nBrook",2020-01-01,274.15\r\nMill Brook,2020-01-02,275.15\r\n'
    )
    assert table.series == ["Mill Brook"]
    assert table.values("TA") == pytest.approx([1, 2])


def test_a_table_full_of_minus_signs_is_still_utf_8():
    head = "Year\tDoY\tHour\tNEE\tLE\tRg\tTair\tVPD\tUstar\n"
    head += "-\t-\t-\tmicro mol m-2 s-1\tWm-2\tWm-2\tdegrees C\tkPa\tms-1\n"
    rows = "2001\t1\t15\t−4.063\t−6.1\t−0.0\t−22.8\t−0.5\t−0.3\n2001\t1\t45\t−2.915\t−2.2\t−0.0\t−22.2\t−0.5\t−0.3"
    assert as_utf8("tower.txt", (head + rows).encode(), None) == ((head + rows).encode(), "utf_8")
