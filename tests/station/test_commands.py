from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError
from typer.testing import CliRunner

from fluxml.cli import app
from fluxml.errors import InputError
from fluxml.station import replay
from fluxml.station.simulated import simulate
from tests.station.feed import Gateway, at


def station(*arguments):
    return CliRunner().invoke(app, ["station", *map(str, arguments)], catch_exceptions=False).stdout


def send(gateway, *arguments):
    return station("replay", "--url", gateway.client.base_url, "--token", gateway.token, *arguments)


def test_add_prints_a_token_that_writes(client):
    first = Gateway(client, "roof", station("add", "roof", "--utc-offset", "-3.5").splitlines()[-1])
    first.post({"time": "2025-06-01T12:00Z", "CO2": 400})
    assert first.download()["time"].tolist() == ["2025-06-01T08:30:00"]
    Gateway(client, "roof", station("add", "roof", "--renew").strip()).post(at(0, CO2=1))
    Gateway(client, "lab", station("add", "lab", "--reader").strip()).post(at(0, CO2=1), 401)


def test_a_port_in_use_is_explained(client):
    with pytest.raises(InputError, match="Choose another --host or --port"):
        station("serve", "--port", client.base_url.port)


def test_replay_sends_a_files_measured_values(roof, tower):
    tower = tower.iloc[:200].assign(TA_QC=np.arange(200) % 2)
    tower.to_csv("XX-Sim.csv", index=False)
    send(roof, "XX-Sim.csv", "--batch", 64)
    assert ": 0 values were new" in send(roof, "XX-Sim.csv")
    stored, measured = roof.download(), tower.mask(tower == -9999)
    assert stored["NEE"].dropna().tolist() == measured["FC"].dropna().tolist()
    assert stored["TA"].dropna().tolist() == measured["TA"][::2].dropna().tolist()
    assert not {"EA", "TA_QC"} & set(stored)


def test_replay_sends_one_station_of_several(roof):
    rows = [at(600 * i, site=site, gas=ppm + i) for site, ppm in [("a", 400), ("b", 500)] for i in range(3)]
    pd.DataFrame(rows).to_csv("two.csv", index=False)
    arguments = ["two.csv", "--set", "data.series=site", "--set", "data.columns.CO2=gas"]
    with pytest.raises(InputError, match="--series"):
        send(roof, *arguments)
    send(roof, *arguments, "--series", "b")
    assert roof.download()["CO2"].tolist() == [500, 501, 502]


def test_replay_tries_again_after_a_failure_and_explains_a_refusal(engine, roof, monkeypatch):
    monkeypatch.setattr(replay, "RETRY_SECONDS", [0])
    faults = [OperationalError("COMMIT", None, OSError("disk full"))] * 3

    @event.listens_for(engine, "commit")
    def fail(connection):
        if faults:
            raise faults.pop()

    with pytest.raises(InputError, match="status 503"):
        send(roof, "--days", 0.1)
    send(roof, "--days", 0.1)
    assert not faults and 143 <= len(roof.download()) <= 145
    with pytest.raises(InputError, match=r"refused the batch.*fluxml station add"):
        send(Gateway(roof.client, "roof", "guess"), "--days", 0.1)


def test_the_simulated_station_repeats_itself():
    start = datetime(2025, 6, 1, tzinfo=UTC)
    middle, end = start + timedelta(seconds=3601.5), start + timedelta(hours=2)
    whole = simulate(start, end)
    pd.testing.assert_frame_equal(pd.concat([simulate(start, middle), simulate(middle, end)]), whole)
    assert len(whole) == 120 and whole.index.second.nunique() > 1
