"""Averaging and the filling of short gaps."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.options import Site
from fluxml.data.splits import Split
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.pipeline.steps.average import Average
from fluxml.pipeline.steps.gaussian_fill import GaussianFill

nan = np.nan


def minutes(start="2020-01-01", **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(time=pd.date_range(start, periods=len(frame), freq="min").astype(str))


def test_averages_are_labelled_by_their_start_and_need_half_their_values():
    raw = minutes("2020-01-01 00:02", TA=[1, 2, 3, 4, 5, 6, nan, nan, 9, 9, nan, nan, nan])
    table = Average().apply(frame_to_table(raw), Site())
    assert (list(table.time.minute), table.step_seconds) == ([0, 5, 10], 300)
    np.testing.assert_array_equal(table.values("TA"), [2, 5, nan])


def test_rain_is_added_and_directions_are_vectors():
    table = Average(step="2min").apply(frame_to_table(minutes(P=[1, 2, 0, 0], WD=[350, 30, 80, 100])), Site())
    np.testing.assert_allclose(table.matrix(["P", "WD"]), [[3, 10], [0, 90]])


def test_filled_values_never_become_measured_ones():
    raw = minutes(CO2=[400, 402, 900, 900, 900, 404], CO2_QC=[0, 0, 1, 1, 1, 0])
    table = Average(step="3min").apply(frame_to_table(raw), Site())
    np.testing.assert_array_equal(table.measured("CO2"), [401, nan])
    assert np.isfinite(table.values("CO2")).all()


def test_series_are_averaged_apart_and_a_coarser_record_is_left_alone():
    raw = pd.concat(
        [minutes(TA=[1, 1, 1], station="a"), minutes(TA=[3, 3, 3], station="b")], ignore_index=True
    )
    table = frame_to_table(raw)
    assert list(Average().apply(table, Site()).values("TA")) == [1, 3]
    assert Average(step="10s").apply(table, Site()).frame.equals(table.frame)


@pytest.mark.parametrize("step", ["7min", "5", "soon", "-5min", "nan", "2D"])
def test_a_step_must_divide_a_day(step):
    with pytest.raises(InputError, match="divides a day"):
        Average.parse({"step": step}, "prepare.average")


def filled(raw, test_from="2020-01-02"):
    table = frame_to_table(raw)
    split = Split(train_from="2019", validation_from="2020", test_from=test_from, test_until="2021")
    return GaussianFill().fit(table, split, Site()).apply(table, Site())


def test_a_short_gap_gets_the_gaussian_mean_and_a_long_one_stays():
    values = np.arange(40.0) ** 1.5 / 10
    values[[0, 10, 11, 25, 26, 27, 28, 29]] = nan
    table = filled(minutes(TA=values))
    near = np.array([i for i in range(2, 19) if i not in (10, 11)])
    assert table.values("TA")[10] == pytest.approx(
        np.average(values[near], weights=np.exp(-((near - 10) ** 2) / 8))
    )
    assert np.flatnonzero(np.isnan(table.values("TA"))).tolist() == [0, 25, 26, 27, 28, 29]
    np.testing.assert_array_equal(table.measured("TA"), values)


def test_nothing_is_filled_from_another_period_or_series():
    values = [1, 1, 1, nan, 1, 30, 30, nan, 30]
    assert filled(minutes(TA=values), "2020-01-01 00:05").values("TA")[[3, 7]] == pytest.approx([1, 30])
    raw = pd.concat(
        [minutes(TA=values[:5], station="a"), minutes(TA=values[5:], station="b")], ignore_index=True
    )
    assert filled(raw).values("TA")[[3, 7]] == pytest.approx([1, 30])
