"""A forecast model on the live page."""

from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.data.simulated import river
from fluxml.station.accounts import add_station
from fluxml.station.model import LiveModel
from fluxml.station.replay import as_readings
from fluxml.station.server import create_app
from fluxml.tracking.model_folder import save_model
from tests.evaluation.fitted import results_of
from tests.station.feed import Gateway, serving


def test_a_rivers_forecast_is_drawn_beyond_the_last_reading(page, engine):
    from playwright.sync_api import expect

    raw = river.simulate(days=500)
    predictor = results_of("river", raw, {"horizon": 3, "target": "flow", "models": ["ridge"]}).predictor()
    save_model(predictor, Path("model"))
    with serving(create_app(engine, LiveModel.load("model"), private=False)) as client:
        gauges = {
            name: Gateway(client, name, add_station(engine, name))
            for name in [*predictor.task.places, "roof"]
        }
        for name, rows in raw.groupby("station"):
            recent = rows.set_index(pd.DatetimeIndex(rows["date"], name="time"))[["flow", "rain"]].tail(40)
            gauges[name].post(as_readings(recent))
        for query, known in [({}, raw), ({"end": "2017-05-10"}, raw[raw["date"] < "2017-05-10"])]:
            (live,) = gauges["Lower"].get("estimates", **query).json()["targets"]
            expected = predictor.predict_frame(known).query("series == 'Lower'")
            assert pd.to_datetime(live["time"]).tolist() == expected["time"].tolist()
            np.testing.assert_allclose(
                [live["predicted"], live["upper"]], expected[["predicted", "upper"]].T, 1e-5
            )
        assert "Its stations are" in gauges["roof"].get("estimates").json()["note"]

        page.goto(f"{client.base_url}/#station=Lower")
        page.select_option("#span", "2592000")
        chart = page.locator("figure.modelled")
        expect(chart.locator(".readout")).to_contain_text("2017-05-17 00:00 · forecast ")
        expect(chart.locator("path.measured:not(.dots)")).to_have_count(1)
        measured, fan = (
            chart.locator(f"path.{name}").first.bounding_box() for name in ("measured", "interval")
        )
        assert (
            measured["x"] + measured["width"]
            < fan["x"]
            < fan["x"] + fan["width"]
            < page.viewport_size["width"]
        )
