"""What models do with inputs unlike those that they were fitted on."""

import numpy as np
import pandas as pd
import pytest

from fluxml.data.simulated import river, stations
from fluxml.errors import InputError
from fluxml.io.read import read_table
from fluxml.models import registry
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.steps import STEPS
from fluxml.report.sections.verdict import verdict
from tests.evaluation.fitted import results_of, setup_of, small_params
from tests.support import SMALL_NEE, real_file

RIVER = {"horizon": 3, "history": 8, "models": ["ridge"]}


def wild_record(seed):
    """Twenty series whose inputs are sparse and heavy-tailed, and in the last years far out."""
    rng, rows = np.random.default_rng(seed), 20 * 40
    year = np.tile(np.arange(1981, 2021), 20)
    inputs = {
        "sparse": rng.pareto(1.5, rows) * (rng.random(rows) < 0.08) + rng.choice([0, 1e-4], rows),
        "heavy": rng.standard_cauchy(rows),
        "plain": rng.normal(10, 1, rows),
    }
    crop = 8 + 0.5 * (inputs["plain"] - 10) - 0.3 * np.tanh(inputs["sparse"]) + rng.normal(0, 0.4, rows)
    for values in inputs.values():
        far = (year > 2015) & (rng.random(rows) < 0.15)
        values[far] = rng.choice([-1, 1], far.sum()) * 10 ** rng.uniform(1, 9, far.sum())
    return pd.DataFrame({"year": year, "station": np.repeat(np.arange(20), 40), "yield": crop} | inputs)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("task", ["estimate", "forecast"])
def test_no_model_explodes_on_sparse_heavy_tailed_and_far_out_inputs(task, seed):
    raw, inputs = wild_record(seed), ["sparse", "heavy", "plain"]
    names = [name for name in registry(task).names() if not registry(task)[name].fixed_inputs]
    keys = {
        "task": task,
        "target": "yield",
        "inputs": inputs,
        "history": 4,
        "repeats": 1,
        "split.test_from": 2016,
    }
    keys |= {"models": names, "params": small_params(task, names)}
    keys |= {"future_inputs": inputs, "forecast.ratios": bool(seed)} if task == "forecast" else {}
    rows = results_of({}, raw, keys).predictions()
    low, high = raw["yield"].agg(["min", "max"])
    beyond = np.maximum(low - rows["predicted"], rows["predicted"] - high) / (high - low)
    assert set(rows["model"]) == set(names) and np.isfinite(rows[["predicted", "lower", "upper"]]).all(
        axis=None
    )
    assert beyond[rows["flag"] == "complete"].max() < 0.5 and beyond.max() <= 1.5
    assert 0.1 < (rows["flag"] != "complete").mean() < 0.95


def test_county_yields_stay_possible_and_the_verdict_calls_them_an_upper_bound():
    raw = pd.read_csv(real_file("yield/us_county_maize.csv.gz"))
    keys = {
        "future_inputs": list(raw.columns[3:-1]),
        "split.test_from": 2012,
        "models": ["bp", "ridge"],
        "repeats": 1,
    }
    results = results_of("yield", raw, keys)
    assert results.predictions()["predicted"].max() < 2 * raw["yield"].max()
    assert results.scores.query("split == 'test' and series == 'all'")["rmse"].max() < 2.3
    assert "upper bound" in " ".join(verdict(results))


@pytest.fixture(scope="module")
def flood():
    """A model, and a record that ends at the lowest gauge's highest flow."""
    raw = river.simulate(days=1500)
    peak = raw.loc[raw.query("station == 'Lower' and date > '2016-03'")["flow"].idxmax(), "date"]
    return results_of("river", raw, RIVER).predictor(), raw[raw["date"] <= peak]


def lowest_gauge(predictor, raw):
    rows = predictor.predict_frame(raw).query("series == 'Lower' and variable == 'flow'")
    return rows.assign(width=rows["upper"] - rows["lower"]).reset_index(drop=True)


@pytest.mark.parametrize("reading", [0, -777, 1e5])
def test_a_bad_last_reading_is_set_aside(flood, reading):
    predictor, raw = flood
    clean = lowest_gauge(predictor, raw)
    found = lowest_gauge(predictor, raw.assign(flow=raw["flow"].mask(raw.index == raw.index[-1], reading)))
    assert set(found["flag"]) == {"suspect_input"} and (found["width"] > clean["width"]).all()
    assert found["predicted"].tolist() == pytest.approx(clean["predicted"].tolist(), rel=0.5)


@pytest.mark.parametrize(
    ("reading", "flag"), [(np.nan, "missing_inputs"), (0, "suspect_input"), (40, "suspect_input")]
)
def test_a_dead_gauge_upstream_is_flagged(flood, reading, flag):
    predictor, raw = flood
    dead = raw.index.isin(raw.query("station == 'Middle'").index[-14:])
    found = lowest_gauge(predictor, raw.assign(flow=raw["flow"].mask(dead, reading)))
    assert set(found["flag"]) == {flag} and (found["width"] > lowest_gauge(predictor, raw)["width"]).all()


def test_flows_in_another_unit_are_flagged_and_a_record_flood_is_still_forecast(flood):
    predictor, raw = flood
    clean, large = lowest_gauge(predictor, raw), lowest_gauge(predictor, raw.assign(flow=35 * raw["flow"]))
    assert (
        set(large["flag"]) <= {"out_of_range", "suspect_input"}
        and (large["width"] > 35 * clean["width"]).all()
    )
    days = (pd.to_datetime(raw["date"]) - pd.Timestamp(raw["date"].max())).dt.days
    record = lowest_gauge(predictor, raw.assign(flow=raw["flow"] * (2.5 + 0.25 * days).clip(1)))
    assert set(record["flag"]) == {"out_of_range"} and record["predicted"][0] > 2 * clean["predicted"][0]


def test_forecasts_from_a_stale_value_cover_as_the_others_do():
    raw = river.simulate(days=1826)
    holes = (raw["date"] >= "2020") & (np.random.default_rng(0).random(len(raw)) < 0.1)
    rows = results_of("river", raw.assign(flow=raw["flow"].mask(holes)), RIVER).predictions()
    rows = rows[rows["variable"] == "flow"]
    coverage = rows["observed"].between(rows["lower"], rows["upper"]).groupby(rows["flag"]).mean()
    assert coverage["missing_inputs"] >= max(0.85, coverage["complete"])


def test_an_input_far_outside_training_is_flagged_and_widens_the_interval(tower):
    predictor = results_of("nee", tower, SMALL_NEE | {"models": ["ridge"]}).predictor()
    row = tower.index[tower["LE"] > 0][-1]
    clean, far = (
        predictor.predict_frame(raw).loc[row]
        for raw in (tower, tower.assign(LE=tower["LE"].mask(tower.index == row, 2400)))
    )
    assert (clean["flag"], far["flag"]) == ("complete", "out_of_range")
    assert far["upper"] - far["lower"] > 2 * (clean["upper"] - clean["lower"])


def test_estimates_stay_in_their_variables_range():
    raw, keys = stations.simulate(years=4), {"inputs": ["TMAX", "TMIN"], "models": ["ridge"]}
    assert results_of("et0", raw, keys).predictions()[["predicted", "lower"]].min().tolist() == [0, 0]
    assert results_of("et0", raw, keys | {"signed": "ET0"}).predictions()["lower"].min() < 0


@pytest.mark.parametrize("key", ["inputs", "extra_inputs", "future_inputs"])
def test_what_gives_the_target_away_is_refused_wherever_it_is_named(tower, key):
    task = {"task": "forecast", "models": ["ridge"]} if key == "future_inputs" else {"inputs": ["TA"]}
    with pytest.raises(InputError, match="computed from it"):
        setup_of("nee", tower.assign(GPP=3 - tower["FC"].clip(-30, 3)), task | {key: ["GPP"]})


def test_a_headline_owes_nothing_to_differences_between_series():
    rng, days = np.random.default_rng(0), pd.date_range("2020", periods=600)
    raw = pd.concat(
        pd.DataFrame(
            {"date": days, "station": name, "x": rng.normal(level, 1, 600), "y": rng.normal(level, 1, 600)}
        )
        for name, level in [("low", 0), ("high", 10)]
    )
    results = results_of({}, raw, {"target": "y", "inputs": ["x"], "models": ["ridge"]})
    tested = results.scores.query("split == 'test' and repeat == 'ensemble'").set_index("series")
    assert (
        tested.loc["all", "r2"] == pytest.approx(tested.loc[["low", "high"], "r2"].median())
        and tested["r2"].max() < 0.05
    )
    assert f"median R² of {tested.loc['all', 'r2']:.4f}" in verdict(results)[0]


def test_the_objective_is_the_score_of_the_table(tower):
    raw = tower.assign(LE=tower["LE"].mask(tower.index % 2 == 0, 0))
    results = results_of(
        "nee", raw, {"target": "LE", "inputs": ["NETRAD"], "models": ["ridge"], "objective": "mape"}
    )
    scores = results.scores.query("repeat == 'ensemble'").set_index("split")["mape"]
    found = results.validation_losses["ridge"], results.comparison.loc["ridge", "loss"]
    assert found == pytest.approx((scores["validation"], scores["test"]))


def step_cases(tower):
    wide = river.simulate(days=400).pivot(index="date", columns="station", values="flow").reset_index()
    weather = stations.simulate(years=3), {"weather": {"wind_height": 10}, "et0": {}}
    return {
        "average": (tower, {"average": {"step": "1h"}}, "NEE", ["TA"]),
        "gaussian_fill": (tower, {"gaussian_fill": {}}, "NEE", ["TA"]),
        "ustar": (tower, {"ustar": {"threshold": 0.3}}, "LE", ["NEE"]),
        "weather": (weather[0], {"weather": {"wind_height": 10}}, "TMAX", ["WS", "RA"]),
        "et0": (*weather, "ET0", ["TMAX", "RA"]),
        "wide": (wide, {"wide": {}}, "flow", []),
    }


@pytest.mark.parametrize("task", ["estimate", "forecast"])
@pytest.mark.parametrize("step", STEPS.names())
def test_the_saved_model_equals_the_study_for_every_step_and_task(step, task, tower, tmp_path):
    raw, prepare, target, inputs = step_cases(tower)[step]
    keys = {"task": task, "target": target, "inputs": inputs, "prepare": prepare, "models": ["ridge"]}
    if (task == "forecast" and STEPS[step].looks_ahead) or (task == "estimate" and not inputs):
        with pytest.raises(InputError, match=r"reads later rows|No input varies"):
            setup_of({}, raw, keys)
        return
    results = results_of({}, raw, keys)
    results.predictor().save(tmp_path / "saved")
    expected = results.predictions().astype({"series": str, "variable": str})
    if task == "forecast":
        first = expected.query("flag == 'complete'")["time"].iloc[-9]
        times = raw.iloc[:, 0].astype(str)
        raw = raw[pd.to_datetime(times, format="%Y%m%d%H%M" if raw is tower else "ISO8601") < first]
    both = (
        Predictor.load(tmp_path / "saved").predict_frame(raw).merge(expected, on=["time", "series", "lead"])
    )
    assert len(both)
    for column in ("predicted", "lower", "upper"):
        np.testing.assert_allclose(both[f"{column}_x"], both[f"{column}_y"], atol=1e-5)


def test_a_models_latitude_is_not_taken_for_another_stations():
    raw = stations.simulate(years=4).drop(columns=["latitude", "longitude", "elevation"])
    for name in ("Coast", "Hills"):
        raw.query("station == @name").drop(columns="station").to_csv(f"{name}.csv", index=False)
    keys = {"inputs": ["TMAX", "TMIN"], "models": ["ridge"], "site": {"latitude": 44.2, "elevation": 5}}
    predictor = results_of("et0", pd.read_csv("Coast.csv"), keys).predictor()
    assert len(predictor.predict_frame(pd.read_csv("Coast.csv").drop(columns="rh"))) == 1461
    other = read_table(["Hills.csv"], predictor.layout)
    for table in (other, read_table(["Hills.csv"], predictor.layout.options)):
        with pytest.raises(InputError, match="latitude of Hills is not known"):
            predictor.predict_table(table)
    north, south = (predictor.with_keys({"site": {"latitude": at}}).predict_table(other) for at in (46, 40))
    assert north["predicted"].sum() < south["predicted"].sum()
