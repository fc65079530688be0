import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fluxml.data.simulated import province, river
from fluxml.errors import InputError
from fluxml.report.sections.verdict import verdict
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from tests.evaluation.fitted import fitted_state, results_of, setup_of
from tests.support import fluxml

RIVER = {
    "horizon": 3,
    "history": 6,
    "repeats": 1,
    "models": ["b_cm_c3d", "persistence", "ridge", "boosting"],
    "params": {"b_cm_c3d": {"epochs": 2, "width": 4}, "boosting": {"trees": 3}},
    "split": {"validation_from": "2016-12-01", "test_from": "2017-04-01"},
}
YIELD = {
    "repeats": 1,
    "models": ["bi_lstm", "persistence", "ridge"],
    "params.bi_lstm": {"epochs": 2, "hidden": 4},
}
KEYS = ["time", "series", "variable", "lead"]


@pytest.fixture
def flows():
    return river.simulate(days=600)


@pytest.fixture
def crops():
    raw = province.simulate(years=50, districts=4)
    return raw.assign(irrigation=raw["irrigation"].mask(raw["year"].isin([2010, 2011, 2017, 2018, 2019])))


def case(name, flows, crops):
    """A study's data and settings, its time column, and an origin early in its test period."""
    if name == "river":
        return flows, RIVER, "date", "2017-04-01"
    return crops, YIELD | {"data.series": ["district", "crop"], "split.test_from": 2016}, "year", 2018


def scrambled(raw, rows):
    numbers = raw.select_dtypes(float).columns
    changed = raw.copy()
    changed.loc[rows, numbers] *= np.random.default_rng(0).uniform(0.2, 5, (rows.sum(), len(numbers)))
    return changed


@pytest.mark.parametrize("name", ["river", "yield"])
def test_nothing_after_an_origin_changes_its_forecast_or_any_fitted_state(name, flows, crops, tmp_path):
    raw, settings, time, origin = case(name, flows, crops)
    first, second = (results_of(name, each, settings) for each in (raw, scrambled(raw, raw[time] > origin)))
    assert fitted_state(first, tmp_path / "a") == fitted_state(second, tmp_path / "b")
    step = pd.tseries.frequencies.to_offset(first.setup.table.step)
    for label in first.scored:
        a, b = (each.scored[label].rows().query("role == 3") for each in (first, second))
        issued = a["first_time"] <= pd.Timestamp(str(origin)) + step
        assert a["first_time"].min() == first.setup.split.edges[2]
        pd.testing.assert_frame_equal(*(rows.loc[issued, ["predicted", "lower", "upper"]] for rows in (a, b)))
        assert not np.allclose(a["predicted"][~issued], b["predicted"][~issued])


@pytest.mark.parametrize(("name", "model"), [("river", "b_cm_c3d"), ("yield", "bi_lstm")])
def test_the_saved_model_continues_a_file_as_the_study_did(name, model, flows, crops):
    raw, settings, time, origin = case(name, flows, crops)
    origin = "2017-06-01" if name == "river" else 2021
    results = results_of(name, raw, settings | {"models": [model]})
    found = results.predictor().predict_frame(raw[raw[time] <= origin])
    assert len(found) == {"river": 5 * 2 * 3, "yield": 4 * 3}[name]
    both = found.merge(results.predictions().astype({"series": str, "variable": str}), on=KEYS)
    assert len(both) > 0.8 * len(found)
    for column in ("predicted", "lower", "upper"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], atol=1e-3)


def test_future_inputs_help_and_no_later_period_leaks_through_them(flows, tmp_path):
    settings = RIVER | {
        "models": ["ridge", "cm_c3d"],
        "params.cm_c3d": {"epochs": 1, "width": 4},
        "target": "flow",
    }
    plain = results_of("river", flows, settings)
    settings |= {"future_inputs": ["rain"]}
    told, other = (
        results_of("river", raw, settings) for raw in (flows, scrambled(flows, flows["date"] >= "2017-04-01"))
    )
    assert told.comparison.loc["ridge", "loss"] < 0.8 * plain.comparison.loc["ridge", "loss"]
    assert fitted_state(told, tmp_path / "a") == fitted_state(other, tmp_path / "b")
    with pytest.raises(InputError, match="needs rain for the 3 steps"):
        told.predictor().predict_frame(flows)
    ahead = told.predictor().predict_frame(
        flows.assign(flow=flows["flow"].mask(flows["date"] > "2017-08-01"))
    )
    assert sorted(set(ahead["time"].dt.day)) == [2, 3, 4]


def test_rain_is_never_negative_but_a_tidal_flow_can_be(flows):
    tidal = flows["station"] == "Lower"
    flows.loc[tidal, "flow"] -= flows.loc[tidal, "flow"].median()
    lowest = (
        results_of("river", flows, RIVER | {"models": ["ridge", "trend"]})
        .predictions()
        .groupby(["variable", "series"])["lower"]
        .min()
    )
    assert lowest["flow", "Lower"] < 0
    assert lowest.drop(("flow", "Lower")).min() == 0


def test_a_tidal_gauge_may_be_negative_under_any_file_name(flows):
    tidal = flows.query("station == 'Lower'")[["date", "flow"]].assign(flow=lambda rows: rows["flow"] - 1000)
    predictor = results_of("river", tidal, RIVER | {"models": ["ridge"]}).predictor()
    assert (predictor.predict_frame(tidal.assign(station="renamed"))["upper"] < 0).all()


def test_holes_are_masked_and_persistence_is_the_last_value(flows):
    flows = flows.drop(
        flows.index[(flows["station"] == "Upper") & flows["date"].between("2017-05-02", "2017-05-03")]
    )
    results = results_of("river", flows, RIVER | {"models": ["persistence"]})
    rows = results.predictions().query("series == 'Upper' and variable == 'flow'")
    rows = rows[rows["time"] == "2017-05-04"]
    last = flows.query("station == 'Upper' and date == '2017-05-01'")["flow"].item()
    assert rows["predicted"].tolist() == pytest.approx([last] * 3)
    assert rows.sort_values("lead")["flag"].tolist() == ["missing_inputs", "missing_inputs", "complete"]
    assert results.scores["skill"].abs().max() < 1e-9


def test_the_lags_supply_the_order_and_the_horizon(flows):
    task = setup_of("river", flows.sort_values("station"), {}).task
    assert [name for name in task.places if name != "Tributary"] == ["Headwater", "Upper", "Middle", "Lower"]
    assert task.places["Tributary"][0] == task.places["Upper"][0]
    assert 2 <= task.horizon <= 4


def test_unconnected_rivers_are_found_and_sized_apart(flows):
    others = river.simulate(days=600, seed=1)
    both = pd.concat([flows, others.assign(station=others["station"] + " 2")])
    one, two = (setup_of("river", raw, {}) for raw in (flows, both))
    assert two.findings["arrivals"]["into"].isna().sum() == 2
    assert (two.task.horizon, two.task.history) == (one.task.horizon, one.task.history)


def test_quarter_hours_are_forecast_a_day_ahead_in_hourly_means():
    raw = river.simulate(days=2000)
    start = pd.Timestamp("2016-01-01")
    raw["date"] = start + (pd.to_datetime(raw["date"]) - start) / 96
    setup = setup_of("river", raw, {"target": "flow"})
    assert (setup.table.step_seconds, setup.task.horizon, setup.task.history) == (3600, 24, 48)
    assert setup_of("river", raw, {"target": "flow", "horizon": 4}).table.step_seconds == 900


@pytest.mark.parametrize("variables", [["flow"], ["flow", "rain"]])
def test_a_wide_table_gives_the_result_of_the_long_one(flows, variables):
    long = flows[["date", "station", *variables]].fillna(9.0)
    wide = long.pivot(index="date", columns="station")
    wide.columns = [f"{station}_{name}" if len(variables) > 1 else station for name, station in wide.columns]
    first, second = (
        results_of("river", raw, RIVER | {"models": ["ridge"]}) for raw in (long, wide.reset_index())
    )
    np.testing.assert_allclose(first.predictions()["predicted"], second.predictions()["predicted"], atol=1e-3)
    assert len(second.predictor().predict_frame(wide.reset_index())) == 5 * len(variables) * 3


def test_twenty_rows_run_and_the_verdict_admits_that_they_prove_nothing(crops):
    raw = (
        crops.query("district == 'District 1' and crop == 'grain'")
        .tail(20)
        .drop(columns=["district", "crop"])
    )
    text = " ".join(verdict(results_of("yield", raw, YIELD)))
    assert "cannot tell a network from the last value" in text
    assert "intervals rest on only 2" in text


def test_each_crop_is_scored_by_itself(crops):
    results = results_of("yield", crops, YIELD | {"data.series": ["district", "crop"]})
    rows = results.scored_rows("ridge")[lambda rows: rows["series"].str.endswith("/cotton")]
    score = results.scores.query("model == 'ridge' and split == 'test' and series == 'all/cotton'")[
        "mape"
    ].iloc[0]
    assert score == pytest.approx(100 * (rows["predicted"] / rows["observed"] - 1).abs().mean())


def test_a_whole_forecast_study_is_reported_registered_and_predicted_from(flows):
    flows.to_csv("gauges.csv", index=False)
    layout = {"Headwater": "Upper", "Upper": "Middle", "Tributary": "Middle", "Middle": "Lower"}
    run_study(load_study("river", RIVER | {"layout": layout}), ["gauges.csv"], "out")
    assert {"fans_1", "leads_1", "pit", "lag_radar", "lag_curves", "forecast_1", "reliability"} <= {
        path.stem for path in Path("out/figures").iterdir()
    }
    fluxml(
        "predict",
        json.loads(Path("out/summary.json").read_text())["model_uri"],
        "gauges.csv",
        "--out",
        "next.csv",
    )
    found = pd.read_csv("next.csv")
    pd.testing.assert_frame_equal(found, pd.read_csv("out/forecast.csv"))
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert page.index("For 2017-08-25") < page.index("<img") < page.index("<table")
    floods = pd.read_csv("out/tables/floods.csv").query("quantile == 0.95").set_index("model")
    assert (floods["hits"] + floods["misses"]).nunique() == 1
    assert (found["time"].min(), found["time"].max(), len(found)) == ("2017-08-23", "2017-08-25", 30)
    assert (found["lower"] <= found["predicted"]).all() and (found["predicted"] <= found["upper"]).all()
