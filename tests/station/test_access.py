from unittest.mock import MagicMock

import pytest

from fluxml.station import server
from fluxml.station.accounts import add_reader, add_station, renew_token
from tests.station.feed import Gateway, at, bearer, serving

READS = ["/", "/api/stations", "/api/series", "/api/readings.csv", "/api/estimates"]


def statuses(client, station="roof", **options):
    return [client.get(path, params={"station": station}, **options).status_code for path in READS]


def test_only_a_stations_own_token_writes_its_data(engine, roof):
    field = Gateway(roof.client, "field", add_station(engine, "field"))
    for token in ("guess", add_reader(engine, "lab")):
        Gateway(roof.client, "roof", token).post(at(0, CO2=1), 401)
    assert roof.client.post("/api/readings", json=at(0, CO2=1)).status_code == 401
    assert roof.client.post("/api/readings", json=at(0, CO2=1), auth=("", roof.token)).status_code == 401
    field.post(at(0, CO2=2, station="roof"), 422)
    field.post(at(0, CO2=2), station="roof")
    assert roof.download().empty and field.download()["CO2"].tolist() == [2]


def test_a_renewed_token_ends_the_old_one(engine, roof):
    Gateway(roof.client, "roof", renew_token(engine, "roof")).post(at(0, CO2=1))
    roof.post(at(60, CO2=1), 401)


@pytest.fixture
def private_client(engine):
    with serving(server.create_app(engine)) as client:
        yield client


def test_a_private_server_asks_readers_for_a_token(engine, roof, private_client):
    client, reader = private_client, add_reader(engine, "lab")
    assert statuses(client) == statuses(client, auth=("lab", "guess")) == [401] * 5
    assert statuses(client, auth=("", reader)) == statuses(client, headers=bearer(reader)) == [200] * 5

    other = bearer(add_station(engine, "field"))
    assert statuses(client, "field", headers=other) == [200] * 5
    assert statuses(client, "roof", headers=other) == [200, 200, 404, 404, 404]
    assert [station["name"] for station in client.get("/api/stations", headers=other).json()] == ["field"]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Host": "localhost:8000"}, [200] * 5),
        ({"Host": "[::1]:8000"}, [200] * 5),
        ({"Host": "rebound.example"}, [401] * 5),
        ({"Host": "127.0.0.1.example"}, [401] * 5),
        ({"X-Forwarded-For": "192.0.2.1"}, [401] * 5),
        ({"Sec-Fetch-Site": "cross-site"}, [200, *[403] * 4]),
        ({"Sec-Fetch-Site": "same-site"}, [200, *[403] * 4]),
    ],
)
def test_loopback_is_open_to_the_user_alone(roof, headers, expected):
    assert statuses(roof.client, headers=headers) == expected


@pytest.mark.parametrize(
    ("address", "private"), [("127.0.0.1", False), ("0.0.0.0", True), ("192.0.2.1", True)]
)
def test_any_address_but_loopback_is_private(database, monkeypatch, address, private):
    """The socket is a stand-in: nothing listens on that address."""
    apps, listener = [], MagicMock()
    listener.__enter__.return_value.getsockname.return_value = (address, 8000)
    with monkeypatch.context() as patch:
        patch.setattr(server, "_listen", lambda host, port: listener)
        patch.setattr(server.uvicorn.Server, "run", lambda self, sockets: apps.append(self.config.app))
        server.serve(database, address)
    with serving(apps[0]) as client:
        assert client.get("/api/stations").status_code == (401 if private else 200)
