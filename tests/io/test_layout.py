"""A saved model reads new data as it read its training data."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.options import DataOptions
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table, read_table
from fluxml.io.schema import InputSchema
from tests.io.reading import daily, read, times, write


def saved(text, names, **options):
    layout = InputSchema.of(read(text, **options), DataOptions(**options), names)
    return InputSchema.model_validate_json(layout.model_dump_json())


def served(layout, **columns):
    return frame_to_table(pd.DataFrame([columns]), layout)


def test_one_row_gets_the_columns_units_and_time_convention():
    text = "date,probe,VPD (Pa),TA,LE\n13/01/2020,50,800,1,1\n14/01/2020,59,900,2,2\n"
    layout = saved(text, ["TA", "VPD"], columns={"TA": "probe"}, units={"TA": "degF"}, stamp="end")
    table = served(layout, date="03/02/2020", probe=68, VPD=50, TA=None)
    assert (times(table), table.matrix(["TA", "VPD"])[0]) == (["2020-02-02 00:00"], pytest.approx([20, 0.5]))


def test_other_files_are_read_by_their_own_conventions():
    layout = saved("年,月,日,时,分,NEE,气温\n2003,1,1,0,0,0.1,5\n2003,1,1,0,30,0.1,5\n", ["NEE", "TA"])
    table = read_table([write("b.csv", "TIMESTAMP_START,NEE,Tair (K)\n202001010000,2,283.15\n")], layout)
    assert table.matrix(["NEE", "TA"])[0] == pytest.approx([2, 10])


def test_values_that_deny_the_remembered_unit_are_refused():
    with pytest.raises(InputError, match="State the unit in the header"):
        served(saved(daily("TA", 1, 2), ["TA"]), date="2020-05-01", TA=290).values("TA")


def test_a_missing_input_is_not_replaced_by_another_column():
    layout = saved(daily("TA_1_1_1,TA_1_2_1,RH,VPD", "20,1,50,12", "20,1,50,12"), ["TA", "EA"])
    table = served(layout, date="2020-05-01", TA_1_1_1=None, TA_1_2_1=3, RH=np.nan, VPD=5)
    assert np.isnan(table.values("TA")[0])
    assert table.variables["EA"].derived_from == ("TA", "RH")


def test_series_and_clock_are_remembered():
    rows = [f"2020-01-01T0{hour}:00+08:00,{crop},1" for hour in (1, 2) for crop in ("rice", "tea")]
    table = served(saved("\n".join(["time,crop,x", *rows]), ["x"]), time="2020-01-01T00:00Z", crop="tea", x=1)
    assert (table.series, times(table)) == (["tea"], ["2020-01-01 08:00"])


def test_data_of_another_step_is_refused():
    layout = saved("time,x\n2020-01-01 00:00,1\n2020-01-01 01:00,1\n", ["x"])
    with pytest.raises(InputError, match="step of 1 d, but the model was trained on 1 h"):
        read_table([write("b.csv", daily("x", *range(28)))], layout)
