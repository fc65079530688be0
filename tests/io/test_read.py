import numpy as np
import pandas as pd
import pytest

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.describe import describe
from fluxml.io.export import to_csv
from fluxml.io.read import frame_to_table, read_table
from fluxml.io.variables.non_inputs import canonical
from tests.io.reading import read


def fluxnet(**columns):
    return pd.DataFrame({"TIMESTAMP_START": [202001010000, 202001010030, 202001010130], **columns})


def test_a_skipped_time_becomes_a_hole_and_codes_become_missing():
    table = frame_to_table(fluxnet(TA_1_1_1=[1, -9999, 3]))
    np.testing.assert_array_equal(table.values("TA"), [1, np.nan, np.nan, 3])
    assert table.step_seconds == 1800


def test_nee_is_the_flux_plus_storage_and_never_its_filled_copy():
    table = frame_to_table(fluxnet(FC=[1, 2, -9999], SC=[0.5, 0.25, 1], NEE_PI_F=[9, 9, 9]))
    np.testing.assert_array_equal(table.measured("NEE"), [1.5, 2.25, np.nan, np.nan])


def test_a_filled_value_is_an_input_but_no_target():
    table = frame_to_table(fluxnet(LE_F_MDS=[1, 2, 3], LE_F_MDS_QC=[0, 1, 0]))
    assert table.values("LE")[1] == 2
    assert np.isnan(table.measured("LE")[1])


def test_published_turbulence_flags_are_kept_unless_asked():
    raw = fluxnet(FC=[1, 2, 3], FC_SSITC_TEST=[0, 2, 1])
    assert describe(frame_to_table(raw))["variables"]["NEE"]["present"] == 3
    assert describe(frame_to_table(raw, DataOptions(max_flag=1)))["variables"]["NEE"]["present"] == 2
    assert describe(frame_to_table(raw, DataOptions(max_fill_flag=1))) == describe(frame_to_table(raw))


def test_vapour_pressure_is_derived():
    assert frame_to_table(fluxnet(TA=[20, 20, 20], RH=[50, 50, 50])).values("EA")[0] == pytest.approx(
        1.169, abs=1e-3
    )


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        read_table(["nowhere.csv"])


def test_exported_text_is_no_formula_and_numbers_stay_numbers():
    assert to_csv(pd.DataFrame({"=a": ["@x", None], "b": [-1.5, 2]})) == "'=a,b\n'@x,-1.5\n,2.0\n"


def test_an_export_reads_back():
    time = pd.date_range("2020-01-01", periods=2, freq="h", tz="UTC").map(pd.Timestamp.isoformat)
    table = read(to_csv(pd.DataFrame({"time": time, "station": "=1+1", "@rate": [-1.5, 2]})))
    assert (table.series, table.name, list(table.values("@rate"))) == (["=1+1"], "=1+1", [-1.5, 2])


def test_a_filled_copy_fills_the_weather_but_not_a_flux():
    table = frame_to_table(fluxnet(TA=[1, -9999, 3], TA_PI_F=[1, 2, 3], LE=[5, -9999, 7], LE_PI_F=[5, 6, 7]))
    np.testing.assert_array_equal(table.values("TA"), [1, 2, np.nan, 3])
    np.testing.assert_array_equal(table.measured("TA"), [1, np.nan, np.nan, 3])
    np.testing.assert_array_equal(table.values("LE"), [5, np.nan, np.nan, 7])
    assert table.variables["LE_PI_F"].auxiliary


def test_an_empty_column_is_a_variable_without_values():
    table = frame_to_table(fluxnet(FC=[-9999] * 3, TA=[None] * 3))
    assert np.isnan(table.matrix(["NEE", "TA"])).all()


def test_derived_humidity_is_never_negative():
    assert frame_to_table(fluxnet(TA=[0, 0, 0], VPD=[9, 3, 2])).values("EA")[0] == 0
    deficit = frame_to_table(fluxnet(TA=[20, 20, 20], RH=[50, 104, 50])).values("VPD")
    assert deficit[:2] == pytest.approx([11.69, 0], abs=0.01)


def test_the_choice_among_columns_is_shown_and_can_be_overridden():
    raw = fluxnet(TS_1_10_1=[9, 9, 9], TS_1_2_1=[5, 5, 5], TS_1_1_1=[-9999] * 3)
    table = frame_to_table(raw)
    assert table.variables["TS"].column == "TS_1_2_1"
    assert "TS is TS_1_2_1, not TS_1_10_1 or 1 more" in table.notes[0]
    assert frame_to_table(raw, DataOptions(columns={"ts": "ts_1_10_1"})).values("TS")[0] == 9


@pytest.mark.parametrize("key", ["columns", "units"])
def test_a_mistyped_name_in_the_options_is_refused(key):
    with pytest.raises(InputError, match="Did you mean 'Tair'"):
        frame_to_table(fluxnet(Tair=[1, 2, 3]), DataOptions(**{key: {"Tairr": "Tairr"}}))


@pytest.mark.parametrize(
    ("column", "name"),
    [
        *[
            ("Air Temperature", "TA"),
            ("t-max", "TMAX"),
            ("wind", "WS"),
            ("Lat", "latitude"),
            ("rhmin", "RH_MIN"),
        ],
        *[(own, own) for own in ("rain", "level", "yield", "temp_F", "TA_SIGMA", "P_total", "flow_2")],
    ],
)
def test_aliases(column, name):
    assert canonical(column) == name


def test_columns_with_one_name_are_all_kept():
    table = read("time,x,x,X,series,TA,Tair\n2020-01-01,1,2,3,4,5,6\n2020-01-02,1,2,3,4,5,6\n")
    assert sorted(table.matrix(list(table.variables))[0]) == [1, 2, 3, 5, 6]
    assert table.series == ["4"]


def test_the_longest_gap_stays_within_a_series():
    rows = [
        f"2020-01-0{day},{name},{value}"
        for name, values in [("a", "1  "), ("b", " 11")]
        for day, value in enumerate(values, 1)
    ]
    found = describe(read("\n".join(["date,station,x", *rows])))["variables"]["x"]
    assert (found["longest_gap_steps"], found["share"]) == (2, 0.5)
