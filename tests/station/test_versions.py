"""Stores that earlier versions wrote must go on opening. Never rewrite a fixture: add one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from fluxml.station.server import create_app
from fluxml.store.database import open_store
from tests.station.feed import Gateway, at, bearer, serving

FIXTURES = Path(__file__).parent / "fixtures"


def test_a_store_of_version_1_is_read_whole():
    """version-1.csv has the simulated readings that were sent to it."""
    sent = pd.read_csv(FIXTURES / "version-1.csv")
    copy = shutil.copy(FIXTURES / "version-1.db", "stations.db")
    with open_store(copy) as engine, serving(create_app(engine)) as client:
        client.headers.update(bearer("fixture-lab"))
        stations = client.get("/api/stations").json()
        assert [(s["name"], s["utc_offset"], s["simulated"], bool(s["last_heard"])) for s in stations] == [
            ("roof", 0, True, True),
            ("东站", 8, True, True),
            ("silent", 0, False, False),
        ]
        for name, token in [("roof", "fixture-roof"), ("东站", "fixture-east")]:
            station = Gateway(client, name, token)
            expected = sent[sent["station"] == name].dropna(axis=1).reset_index(drop=True)
            pd.testing.assert_frame_equal(station.download(), expected)

            means, values = station.download(step=300), expected.iloc[:, 2:].copy()
            values["WD"] = np.exp(1j * np.radians(values["WD"]))
            values = values.groupby(pd.to_datetime(expected["time"]).dt.floor("5min")).mean()
            values["WD"] = np.angle(values["WD"], deg=True) % 360
            np.testing.assert_allclose(means.iloc[:, 2:], values)
            assert station.post(at(86400, CO2=400), simulated=True)["new"] == 1
