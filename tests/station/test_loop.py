"""From a gateway to a registered model, and back to the page."""

import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.errors import InputError
from fluxml.pipeline.request import Request
from fluxml.station.accounts import add_station
from fluxml.station.model import LiveModel
from fluxml.station.replay import as_readings
from fluxml.station.server import create_app
from fluxml.station.simulated import simulate
from fluxml.studies.loading import load_study
from fluxml.studies.predicting import predict_with
from fluxml.studies.runner import run_study
from tests.postgres import PASSWORD
from tests.station.feed import Gateway, command, serve_command, serving

START = datetime(2025, 6, 1, tzinfo=UTC)
QUICK = {"models": ["ridge"], "baselines": ["ridge"], "featured": None, "repeats": 1, "analyses": {}}


def days(count):
    return simulate(START, START + timedelta(days=count))


def test_replay_train_and_watch(page, database, roof):
    from playwright.sync_api import expect

    days(6).tz_localize(None).rename_axis("time").to_csv("simulated.csv")
    roof.replay("simulated.csv")
    quick = ["--models", "bp,ridge", "--set", "repeats=1", "--set", "analyses={}"]
    command("run", "co2", "--data", database, "--out", "out", *quick)
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["model_name"] == "co2-roof"
    tested = pd.read_csv("out/predictions.csv").query("model == @summary['best_model']")

    with serve_command("--model", "models:/co2-roof@champion") as (_, client):
        roof = Gateway(client, "roof", roof.token)
        (live,) = roof.get("estimates", start=tested["time"].iloc[0]).json()["targets"]
        for column in ("predicted", "lower", "upper"):
            np.testing.assert_allclose(live[column], tested[column], rtol=1e-5)

        page.goto(str(client.base_url))
        chart = page.locator("figure.modelled")
        expect(chart.locator(".readout")).to_contain_text("2025-06-06 23:55")
        before = chart.locator("path.estimate").get_attribute("d")
        # The weather of an earlier test step, in readings that are apart and off the grid.
        twin = roof.download(step=300, start=tested["time"].iloc[0]).iloc[0]
        roof.post({"time": "2025-06-07T00:00:07.3Z", "TA": twin["TA"]})
        roof.post({"time": "2025-06-07T00:00:41Z", "RH": twin["RH"]})
        roof.post({"time": "2025-06-07T00:01:13Z", "CO2": 471.25})
        expect(page.locator(".station")).to_contain_text("471.25")
        expect(chart.locator(".readout")).to_contain_text("2025-06-07 00:00 · measured 471.25 · estimate ")
        shown = re.findall(r"[\d.]+", chart.locator(".readout").inner_text().partition("estimate")[2])
        expected = tested[["predicted", "lower", "upper"]].iloc[0].tolist()
        assert list(map(float, shown)) == pytest.approx(expected, abs=0.01)
        assert chart.locator("path.estimate").get_attribute("d") != before
        expect(chart.locator("path.interval")).to_be_visible()

        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as("roof.csv")

    found, file = json.loads(command("inspect", "roof.csv", "--json")), pd.read_csv("roof.csv")
    assert (found["rows"], found["step_seconds"], found["series"]) == (288, 300, ["roof"])
    assert file["CO2"].iloc[-1] == 471.25
    for name in ("CO2", "TA", "RH", "WS", "WD"):
        assert found["variables"][name]["mean"] == pytest.approx(file[name].mean())


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_study_keeps_no_password(database, roof):
    roof.post(as_readings(days(2)), simulated=True)
    finished = run_study(load_study("co2", QUICK), [f"{database}?station=roof"], "out")
    assert finished.summary["simulated"]
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert {"mlflow.db", "report.html", "summary.json", "predictor.json"} <= {path.name for path in files}
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == []


def test_a_model_of_a_file_estimates_alike_whatever_the_range(engine):
    """It looks back, averages over longer than its file's step, and learned its temperatures in kelvin."""
    record = days(4).tz_localize(None).rename_axis("time")
    record = record.set_axis(record.index.floor("min"))
    record.assign(TA=record["TA"] + 273.15, mast="A").to_csv("mast.csv")
    settings = {"history": 12, "prepare.average.step": "1h", "data.units.TA": "K", "data.series": "mast"}
    finished = run_study(load_study("co2", QUICK | settings), ["mast.csv"], "out")
    tested = pd.read_csv("out/predictions.csv").iloc[3:9]
    start, end = (
        tested["time"].iloc[0].replace(":00", ":40", 1),
        tested["time"].iloc[-1].replace(":00", ":10", 1),
    )

    with serving(create_app(engine, LiveModel.load(finished.summary["model_uri"]), private=False)) as client:
        roof, bare = (Gateway(client, name, add_station(engine, name)) for name in ("roof", "bare"))
        roof.post(as_readings(record.drop(columns="CO2")))
        (live,) = roof.get("estimates", start=start, end=end).json()["targets"]
        np.testing.assert_allclose(live["predicted"], tested["predicted"], rtol=1e-5)
        assert live["beside"] is None
        assert roof.get("estimates", end="2020-01-01").json()["targets"] == []

        store = f"{engine.url.database}?station=roof"
        model = fluxml.load_model(finished.summary["model_uri"])
        stored = model.predict(store).set_index("time")["predicted"]
        np.testing.assert_allclose(stored[pd.to_datetime(tested["time"])], tested["predicted"], rtol=1e-5)
        with pytest.raises(InputError, match="overwrite a database"):
            predict_with(model.predictor, [store], Request(), [], Path(engine.url.database), None)

        bare.post(as_readings(record[["TA", "CO2"]]))
        assert "no variable 'RH'" in bare.get("estimates").json()["note"]
