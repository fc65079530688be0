"""Yields from the season's weather."""

import numpy as np
import pandas as pd
import pytest

from fluxml.analyses.phases import Phases
from fluxml.data.simulated import province
from fluxml.execution import Executor
from fluxml.execution.progress import silent
from tests.evaluation.fitted import fitted_state, results_of, setup_of

KEYS = {
    "future_inputs": ["rain1", "heat2"],
    "split.test_from": 2016,
    "models": ["ridge", "boosting", "bp", "mean", "persistence"],
    "params": {"bp": {"epochs": 2}, "boosting": {"trees": 10}},
    "repeats": 1,
}
NOISE = 0.2


def harvests():
    """Forty simulated regions with broken records, and a drought in 2017."""
    rng, year = np.random.default_rng(0), np.tile(np.arange(2000, 2021), 40)
    rain, heat = rng.normal(size=(2, len(year))) + rng.normal(size=(2, 21))[:, year - 2000] / 2
    heat += 3 * (year == 2017)
    crop = np.repeat(rng.normal(10, 1.5, 40), 21) + 0.1 * (year - 2000) + 0.2 * rain - 0.8 * heat
    columns = {"year": year, "station": np.repeat(np.arange(40), 21), "rain1": rain, "heat2": heat}
    raw = pd.DataFrame(columns | {"yield": crop + rng.normal(0, NOISE, len(year))})
    return raw[np.where(raw["station"] == 0, raw["year"].isin([2003, 2019]), rng.random(len(raw)) < 0.75)]


@pytest.fixture(scope="module")
def results():
    return results_of("yield", harvests(), KEYS)


def test_a_drought_does_not_spoil_the_next_year_and_short_records_are_scored(results):
    rows = results.predictions().assign(error=lambda rows: (rows["predicted"] - rows["observed"]).abs())
    after = rows[rows["time"].dt.year == 2018].groupby("model")["error"].mean()
    assert after[["ridge", "boosting", "bp"]].max() < 1.5 * NOISE and after["persistence"] > 1.5
    assert len(results.scored_rows("ridge")) == len(harvests().query("year >= 2016"))


def test_the_baselines_are_the_mean_and_the_last_of_the_earlier_harvests(results):
    earlier = harvests().query("station == 1")["yield"][:-1]
    rows = results.predictions().query("series == '1'").groupby("model")["predicted"].last()
    assert rows[["mean", "persistence"]].tolist() == pytest.approx(
        [earlier.mean(), earlier.iloc[-1]], abs=1e-4
    )


def test_test_years_change_nothing_fitted(results, tmp_path):
    raw = harvests()
    raw.loc[raw["year"] >= 2016, ["rain1", "heat2", "yield"]] *= 1.7
    assert fitted_state(results, tmp_path / "a") == fitted_state(
        results_of("yield", raw, KEYS), tmp_path / "b"
    )


def test_intervals_rest_on_the_worst_of_a_few_years():
    raw = harvests()
    raw.loc[raw["year"] == 2013, "yield"] -= 1.5  # a pest, which the weather does not show
    rows = results_of("yield", raw, KEYS | {"models": ["ridge"]}).scored_rows("ridge")
    assert (rows["upper"] - rows["predicted"]).min() > 1.5


def test_skill_comes_with_the_phase_that_matters(results):
    (section,) = Phases().run(results, Executor(), silent)
    errors, rows = section.tables[0].frame["RMSE"], results.scored_rows(results.best)
    assert errors[2] < 0.4 * errors[1] and "largest gain comes after phase 2" in section.text[0]
    assert errors[2] == pytest.approx(np.sqrt(np.mean((rows["predicted"] - rows["observed"]) ** 2)))


def test_before_the_season_the_forecast_is_for_normal_weather(results):
    rows = results.predictor().predict_frame(harvests())
    assert (len(rows), set(rows["flag"]), set(rows["time"].dt.year)) == (40, {"missing_inputs"}, {2021})


def test_an_area_that_is_known_ahead_is_not_taken_for_weather():
    assert not setup_of("yield", province.simulate(), {"future_inputs": ["irrigation"]}).task.anomalies
