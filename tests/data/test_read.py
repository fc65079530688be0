import numpy as np
import pandas as pd
import pytest

from fluxml.data.describe import describe
from fluxml.data.export import to_csv
from fluxml.data.options import DataOptions
from fluxml.data.read import frame_to_table, read_table
from fluxml.errors import InputError
from tests.support import real_file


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


def test_vapour_pressure_is_derived():
    assert frame_to_table(fluxnet(TA=[20, 20, 20], RH=[50, 50, 50])).values("EA")[0] == pytest.approx(
        1.169, abs=1e-3
    )


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"nowhere\.csv"):
        read_table(["nowhere.csv"])


@pytest.mark.parametrize(
    ("name", "rows", "present", "mean"),
    [
        ("AMF_US-Tw3_BASE_HH_5-5.csv.gz", 95088, 65458, -1.9013),
        ("US-Me2_2004-2007.csv.gz", 70128, 29693, -3.5755),
    ],
)
def test_real_towers(name, rows, present, mean):
    found = describe(read_table([real_file(f"flux/{name}")]))
    assert (found["rows"], found["variables"]["NEE"]["present"]) == (rows, present)
    assert found["variables"]["NEE"]["mean"] == pytest.approx(mean, abs=1e-4)


def test_exported_text_is_no_formula_and_numbers_stay_numbers():
    assert to_csv(pd.DataFrame({"=a": ["@x", None], "b": [-1.5, 2]})) == "'=a,b\n'@x,-1.5\n,2.0\n"
