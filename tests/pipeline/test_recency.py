import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.pipeline.recency import Recency

KEYS = {"inputs": ["LE"], "models": ["boosting"], "repeats": 1, "history": 1, "analyses": {}, "track": False}


def daily(shift_from):
    time = pd.date_range("2015-01-01", "2020-12-31")
    rng = np.random.default_rng(0)
    driver = rng.uniform(0, 300, len(time))
    flux = -0.05 * driver + 6 * (time >= shift_from) + rng.normal(0, 0.3, len(time))
    return pd.DataFrame({"time": time, "LE (W m-2)": driver, "NEE (umol m-2 s-1)": flux})


def test_beyond_the_learned_rows_the_nearest_quarter_goes_on():
    recency = Recency.of(pd.date_range("2020-01-01", "2021-12-31"))
    time = pd.DatetimeIndex(["1990-01-01", "2020-01-01", "2021-09-01", "2021-10-15", "2050-01-01"])
    assert recency.column(time).ravel().tolist() == [7, 7, 1, 0, 0]


def scores_on_test_rows(frame, **keys):
    return fluxml.run("nee", frame, **KEYS, **keys).scores.query("split == 'test'").iloc[0]


def test_a_lasting_change_is_followed_only_with_the_key():
    frame = daily("2018-07-01")
    assert scores_on_test_rows(frame, follow_drift=True)["rmse"] < 1
    assert scores_on_test_rows(frame)["rmse"] > 3


def test_a_change_in_the_test_year_is_not_known():
    scores = scores_on_test_rows(daily("2020-01-01"), follow_drift=True)
    assert scores["bias"] == pytest.approx(-6, abs=0.3)


def test_a_forecast_refuses_the_key():
    with pytest.raises(fluxml.InputError, match="'follow_drift' belongs to estimates"):
        fluxml.run("river", follow_drift=True, track=False)
