"""Records that are finer than wanted, or on no grid."""

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.errors import InputError
from tests.io.reading import noted, read, times


def hours(**columns):
    return pd.DataFrame({"time": pd.date_range("2020-01-01", periods=48, freq="h")} | columns)


def test_a_day_is_the_mean_the_sum_or_the_extreme_of_its_hours():
    table = fluxml.read(hours(TA=np.arange(48) / 2, TMAX=np.arange(48) / 2, P=0.5), step="1d")
    np.testing.assert_allclose(table.matrix(["TA", "TMAX", "P"]), [[5.75, 11.5, 12], [17.75, 23.5, 12]])


def test_a_day_with_few_hours_is_missing():
    np.testing.assert_allclose(fluxml.read(hours(P=0.5).iloc[:30], step="1d").values("P"), [12, np.nan])


def test_a_gauges_tips_are_added_up():
    table = read(
        "time,P\n2020-01-01 00:07,0.2\n2020-01-01 00:11,0.2\n2020-01-01 00:40,0.2\n2020-01-01 01:13,0.2\n",
        step="1h",
    )
    assert table.values("P") == pytest.approx([0.6, 0.2])


def test_a_step_finer_than_the_record_is_refused():
    with pytest.raises(InputError, match="cannot be averaged to 5 min"):
        fluxml.read(hours(x=1), step="5min")


def test_event_rows_and_a_stray_reading_do_not_reject_a_file():
    table = read(hours(x=1.0).to_csv(index=False) + "2020-01-02 23:41:28,\n2020-01-01 03:17:00,9\n")
    assert list(table.values("x")) == [1] * 48
    assert noted(table, "03:17:00 is off the grid")


def test_a_restarted_logger_ends_its_interval_on_time():
    starts, ends = ["0000", "0030", "0107", "0130", "0200"], ["0030", "0100", "0130", "0200", "0230"]
    rows = [f"20200101{start},20200101{end},1" for start, end in zip(starts, ends, strict=True)]
    assert times(read("\n".join(["TIMESTAMP_START,TIMESTAMP_END,x", *rows])))[2] == "2020-01-01 01:00"


def test_the_co2_study_takes_irregular_readings_and_so_does_its_model():
    rng = np.random.default_rng(0)
    time = pd.Timestamp("2020-05-01") + pd.to_timedelta(rng.integers(600, 840, 2000).cumsum(), "s")
    air = 15 + 5 * np.sin(np.arange(2000) / 19)
    raw = pd.DataFrame({"time": time, "TA": air, "RH": rng.uniform(50, 80, 2000), "CO2": 500 - 4 * air})
    result = fluxml.run("co2", raw, models=["ridge"], track=False)
    assert result.scores.query("split == 'test'")["r2"].min() > 0.99
    assert result.predict(raw.head(40))["time"].diff().median() == pd.Timedelta("15min")
