"""A saved forecast model in daily use."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fluxml.api.loading import LoadedModel
from fluxml.cli import app
from fluxml.data.simulated import river
from fluxml.errors import InputError
from fluxml.tracking.model_folder import save_model
from tests.evaluation.fitted import results_of
from tests.support import SMALL_NEE

RIVER = {
    "horizon": 3,
    "history": 6,
    "repeats": 1,
    "target": "flow",
    "params": {"b_cm_c3d": {"epochs": 1, "width": 4}},
    "split": {"validation_from": "2016-10-01", "test_from": "2017-07-01"},
}
FLOWS = river.simulate(days=1000)
ORIGIN = "2018-02-10"
PAST = FLOWS[FLOWS["date"] <= ORIGIN]
AHEAD = FLOWS[FLOWS["date"].between("2018-02-11", "2018-02-13")].drop(columns="flow")


@pytest.fixture(scope="module")
def model():
    return LoadedModel(results_of("river", FLOWS, RIVER | {"models": ["b_cm_c3d"]}).predictor())


@pytest.fixture(scope="module")
def with_rain():
    return results_of("river", FLOWS, RIVER | {"models": ["ridge"], "future_inputs": ["rain"]})


@pytest.mark.parametrize("adapt", [False, True])
def test_a_hindcast_equals_the_forecasts_from_files_cut_at_each_origin(model, adapt):
    raw, upper = FLOWS.copy(), FLOWS["station"] == "Upper"
    raw.loc[upper & raw["date"].between("2018-02-03", "2018-02-04"), "flow"] = np.nan
    raw.loc[upper & (raw["date"] == "2018-02-06"), "flow"] = -777
    asked = {"quantiles": [0.25], "above": 20, "adapt": adapt}
    hindcast = model.predict(raw, since="2017-09-27", **asked)
    assert hindcast["origin"].nunique() == 365
    origins = [*pd.date_range("2018-02-02", "2018-02-07").strftime("%Y-%m-%d"), raw["date"].max()]
    singles = pd.concat(
        [model.predict(raw[raw["date"] <= day], **asked) for day in origins], ignore_index=True
    )
    assert {"missing_inputs", "suspect_input"} <= set(singles["flag"])
    own = hindcast[hindcast["origin"].isin(pd.to_datetime(origins))].reset_index(drop=True)
    pd.testing.assert_frame_equal(own.drop(columns="observed"), singles, atol=1e-4, rtol=1e-4)


def test_quantiles_and_probabilities_agree_with_the_interval(model):
    rows = model.predict(PAST, quantiles=[0.95, 0.05, 0.5])
    np.testing.assert_allclose(rows[["q0.05", "q0.95"]], rows[["lower", "upper"]])
    first = rows[rows["lead"] == 1].iloc[1:]
    sites = first[["series", "upper"]].rename(columns={"upper": "warning"})
    found = model.predict(PAST, sites=sites, above="flow=warning")["p_above"]
    assert found[first.index].tolist() == pytest.approx([0.05] * 4, abs=1e-6)
    assert np.isnan(found[0])


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"quantiles": [5, 95]}, "between 0 and 1"),
        ({"since": "yesterday"}, "2017-01-31"),
        ({"since": 2030}, "last origin"),
        ({"above": "warning"}, "site table"),
        ({"above": "rain=3"}, "does not predict"),
        ({"above": np.nan}, "no series a number"),
        ({"scenarios": [AHEAD]}, "future_inputs"),
    ],
)
def test_what_cannot_be_answered_is_refused(model, asked, message):
    with pytest.raises(InputError, match=message):
        model.predict(PAST, **asked)


def test_intervals_adapt_to_a_river_that_has_changed(with_rain):
    """Its rain gauges now miss the rain, which the volatility of the flow does not show."""
    model = LoadedModel(with_rain.predictor())
    raw = FLOWS.assign(rain=FLOWS["rain"].mask(FLOWS["date"] >= "2017-07-01", 0))
    fixed, adapted = (
        model.predict(raw, since="2017-11-01", adapt=adapt).query("flag == 'complete'").dropna()
        for adapt in (False, True)
    )
    before, after = (
        rows["observed"].between(rows["lower"], rows["upper"]).mean() for rows in (fixed, adapted)
    )
    assert before < 0.8 and abs(after - 0.9) < 0.06
    pd.testing.assert_series_equal(fixed["predicted"], adapted["predicted"])


def test_scenarios_make_one_distribution(with_rain):
    model, dry, wet = LoadedModel(with_rain.predictor()), AHEAD.assign(rain=0.0), AHEAD.assign(rain=15.0)
    alone = [model.predict(pd.concat([PAST, each])) for each in (dry, wet)]
    pd.testing.assert_frame_equal(model.predict(PAST, scenarios=[wet]), alone[1])
    both = model.predict(PAST, scenarios=[dry, wet])
    np.testing.assert_allclose(both["predicted"], (alone[0]["predicted"] + alone[1]["predicted"]) / 2)
    last = both["lead"] == 3
    assert (both["lower"] < alone[0]["predicted"])[last].all() and (both["upper"] > alone[1]["predicted"])[
        last
    ].all()
    with pytest.raises(InputError, match="no value of rain after"):
        model.predict(PAST, scenarios=[PAST])


def test_the_command_and_the_served_model_answer_alike(with_rain):
    import mlflow
    from mlflow.pyfunc.scoring_server import invocations

    save_model(with_rain.predictor(), Path("model"), with_rain.setup.source)
    members = [AHEAD.assign(rain=rain) for rain in (0.0, 9.0)]
    for name, rows in zip(("past", "a", "b"), (PAST, *members), strict=True):
        rows.to_csv(f"{name}.csv", index=False)
    command = "predict model past.csv --out next.csv --scenario a.csv --scenario b.csv --quantiles 0.1,0.9 --above 30"
    assert CliRunner().invoke(app, f"{command} --report next.html".split()).exit_code == 0
    assert "highest chance" in Path("next.html").read_text(encoding="utf-8")
    assert "overwrite the input" in str(
        CliRunner().invoke(app, f"{command} --report a.csv".split()).exception
    )

    served = mlflow.pyfunc.load_model("model")

    def post(rows, **params):
        body = {"dataframe_split": json.loads(rows.to_json(orient="split", index=False)), "params": params}
        answer = invocations(json.dumps(body), "application/json", served, served.metadata.get_input_schema())
        return pd.DataFrame(json.loads(answer.response)["predictions"])

    raw = pd.concat([PAST, *(rows.assign(member=n) for n, rows in enumerate(members))]).assign(remark=1)
    found, columns = post(raw, quantiles=[0.1, 0.9], above=30), ["predicted", "q0.1", "q0.9", "p_above"]
    np.testing.assert_allclose(found[columns], pd.read_csv("next.csv")[columns], rtol=1e-6)
    assert post(PAST, **{"from": "2018-02-01"})["origin"].nunique() == 10
    assert "Hindcast" in post(PAST, report=True, **{"from": "2018-02-01"})["report"][0]
    assert len(served.predict(served.input_example)) == 15
    with pytest.raises(mlflow.MlflowException) as refusal:
        post(PAST)
    assert "needs rain for the 3 steps" in refusal.value.message


def test_an_estimate_takes_the_same_options_and_has_an_example(tower):
    tower = tower.assign(TA=tower["TA"] + 273.15)
    results = results_of(
        "nee", tower, SMALL_NEE | {"inputs": ["TA", "LE"], "models": ["ridge"], "data.units.TA": "K"}
    )
    model = LoadedModel(results.predictor())
    plain = model.predict(tower)
    rows = model.predict(tower, since=plain["time"].iloc[-10], above=0, report="nee.html")
    np.testing.assert_allclose(rows["predicted"], plain["predicted"][-10:])
    assert ((rows["p_above"] > 0.5) == (rows["predicted"] > 0)).all() and Path("nee.html").exists()
    save_model(model.predictor, Path("model"), results.setup.source)
    example = model.predict(pd.DataFrame(**json.loads(Path("model/input_example.json").read_text())))
    last = example.query("flag == 'complete'").merge(plain, on="time")
    assert len(last) and last["predicted_x"].tolist() == pytest.approx(last["predicted_y"].tolist(), abs=1e-4)
