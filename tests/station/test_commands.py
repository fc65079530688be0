from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from fluxml.errors import InputError
from fluxml.station import replay
from fluxml.station.simulated import simulate
from tests.station.feed import Gateway, at, command


def test_add_prints_a_token_that_writes(client):
    first = Gateway(
        client, "roof", command("station", "add", "roof", "--utc-offset", "-3.5").splitlines()[-1]
    )
    first.post({"time": "2025-06-01T12:00Z", "CO2": 400})
    assert first.download()["time"].tolist() == ["2025-06-01T08:30:00"]
    Gateway(client, "roof", command("station", "add", "roof", "--renew").strip()).post(at(0, CO2=1))
    Gateway(client, "lab", command("station", "add", "lab", "--reader").strip()).post(at(0, CO2=1), 401)


def test_a_port_in_use_is_explained(client):
    with pytest.raises(InputError, match="Choose another --host or --port"):
        command("station", "serve", "--port", client.base_url.port)


def test_replay_sends_a_files_measured_values(roof, tower):
    tower = tower.iloc[:200].assign(TA_QC=np.arange(200) % 2)
    tower.to_csv("XX-Sim.csv", index=False)
    roof.replay("XX-Sim.csv", "--batch", 64)
    assert ": 0 values were new" in roof.replay("XX-Sim.csv")
    stored, measured = roof.download(), tower.mask(tower == -9999)
    assert stored["NEE"].dropna().tolist() == measured["FC"].dropna().tolist()
    assert stored["TA"].dropna().tolist() == measured["TA"][::2].dropna().tolist()
    assert not {"EA", "TA_QC"} & set(stored)


def test_replay_sends_one_station_of_several(roof):
    rows = [at(600 * i, site=site, gas=ppm + i) for site, ppm in [("a", 400), ("b", 500)] for i in range(3)]
    pd.DataFrame(rows).to_csv("two.csv", index=False)
    arguments = ["two.csv", "--set", "data.series=site", "--set", "data.columns.CO2=gas"]
    with pytest.raises(InputError, match="--series"):
        roof.replay(*arguments)
    roof.replay(*arguments, "--series", "b")
    assert roof.download()["CO2"].tolist() == [500, 501, 502]


def test_replay_keeps_a_files_zone(roof):
    Path("east.csv").write_text("time,CO2\n2025-06-01T08:00+08:00,400\n2025-06-01T09:00+08:00,401\n")
    roof.replay("east.csv")
    assert roof.download()["time"].tolist() == ["2025-06-01T00:00:00", "2025-06-01T01:00:00"]


def test_replay_tries_again_after_a_failure_and_explains_a_refusal(engine, roof, monkeypatch):
    monkeypatch.setattr(replay, "RETRY_SECONDS", [0])
    faults = [OperationalError("COMMIT", None, OSError("disk full"))] * 3

    @event.listens_for(engine, "commit")
    def fail(connection):
        if faults:
            raise faults.pop()

    with pytest.raises(InputError, match="status 503"):
        roof.replay("--days", 0.1)
    roof.replay("--days", 0.1)
    assert not faults and 143 <= len(roof.download()) <= 145
    with pytest.raises(InputError, match=r"refused the batch.*fluxml station add"):
        Gateway(roof.client, "roof", "guess").replay("--days", 0.1)


def test_the_simulated_station_repeats_itself():
    start = datetime(2025, 6, 1, tzinfo=UTC)
    middle, end = start + timedelta(seconds=3601.5), start + timedelta(hours=2)
    whole = simulate(start, end)
    pd.testing.assert_frame_equal(pd.concat([simulate(start, middle), simulate(middle, end)]), whole)
    assert len(whole) == 120 and whole.index.second.nunique() > 1


def test_a_simulated_station_takes_real_readings_only_once_it_is_emptied(roof, tower):
    tower.iloc[:20].to_csv("real.csv", index=False)
    roof.replay("--days", 0.01)
    with pytest.raises(InputError, match="has simulated readings"):
        roof.replay("real.csv")
    assert "Removed the readings" in command("station", "remove", "roof", "--start", "2000-01-01", "--yes")
    assert ": 0 values were new" not in roof.replay("real.csv")
