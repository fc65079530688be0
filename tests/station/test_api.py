import csv
import io
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import pytest

from fluxml.station import limits
from fluxml.station.accounts import add_station
from tests.station.feed import Gateway, at, bearer


@pytest.mark.parametrize(
    ("reading", "reason"),
    [
        (5, "no reading"),
        ({"CO2": 400}, "no reading"),
        ({"time": "yesterday", "CO2": 400}, "'yesterday' is not a time"),
        ({"time": 1750000000, "CO2": 400}, "not a time"),
        ({"time": "0001-01-01T00:00:00+14:00", "CO2": 400}, "before 1800"),
        ({"time": (datetime.now(UTC) + timedelta(days=2)).isoformat(), "CO2": 400}, "in the future"),
        (at(60, CO2="400"), "'CO2' is '400'"),
        (at(60, CO2=True), "'CO2' is True"),
        (at(60, CO2=[400]), "'CO2' is [400]"),
        (at(60, CO2=float("nan")), "'CO2' is nan"),
        (at(60, CO2=10**400), "Send a number"),
        (at(0, CO2=401), "row 1 has 400"),
        (at(60, Station=2), "the token names the station"),
        (at(60, **{"": 1}), "cannot be a name"),
        (at(60, **{"a\0b": 1}), "cannot be a name"),
        (at(60, **{"x" * 101: 1}), "cannot be a name"),
        (at(60, **{f"v{i}": 1 for i in range(limits.STATION_VARIABLES)}), "at most 500 variables"),
    ],
)
def test_a_bad_batch_is_refused_whole_with_the_row_and_the_reason(roof, reading, reason):
    body = json.dumps([at(0, CO2=400), reading, at(120, CO2=402)])
    answer = roof.client.post("/api/readings", content=body, headers=bearer(roof.token))
    assert (answer.status_code, answer.json()["row"]) == (422, 2)
    assert answer.json()["detail"].startswith("Row 2: ") and reason in answer.json()["detail"]
    assert roof.get("readings.csv").text == "time,station\n"


@pytest.mark.parametrize("body", [b"", b"[{", b"\xff", b"[" * 100_000, b'{"\\ud800": 1}'], ids=range(5))
def test_a_body_that_is_not_json_is_refused(roof, body):
    answer = roof.client.post("/api/readings", content=body, headers=bearer(roof.token))
    assert answer.status_code == 422 and "not JSON" in answer.json()["detail"]


def test_body_size_and_batch_length_have_limits(roof):
    readings = [at(i, CO2=400) for i in range(limits.BATCH_READINGS + 1)]
    assert "10,000 readings" in roof.post(readings, 413)["detail"]
    assert roof.post(readings[1:])["new"] == limits.BATCH_READINGS
    without_length = iter([b" " * limits.BODY_BYTES, b"[]"])
    answer = roof.client.post("/api/readings", content=without_length, headers=bearer(roof.token))
    assert answer.status_code == 413 and "4,194,304 bytes" in answer.json()["detail"]


def test_bad_queries_say_what_is_wrong(roof, monkeypatch):
    roof.post([at(300 * i, CO2=i) for i in range(4)])
    assert "Did you mean 'roof'" in roof.get("series", 404, station="rof").json()["detail"]
    assert "'start'" in roof.get("series", 422, start="noon").json()["detail"]
    assert "'step'" in roof.get("series", 422, step=-1).json()["detail"]
    assert "is empty" in roof.get("series", 422, start="2025-02-01", end="2025-01-01").json()["detail"]
    assert len(roof.download(start="0001-01-01T00:00:00+14:00", end="9999-12-31T23:59:59-12:00")) == 4
    monkeypatch.setattr(limits, "CHART_ROWS", 3)
    assert "average over longer" in roof.get("series", 422).json()["detail"]


def test_stations_show_their_latest_values_and_when_they_were_heard(engine, roof):
    add_station(engine, "silent")
    before = datetime.now(UTC)
    roof.post([at(0, CO2=400, TA=20), at(60, CO2=410)])
    heard, silent = roof.get("stations").json()
    assert before <= datetime.fromisoformat(heard["last_heard"]) <= datetime.now(UTC)
    assert [(v["variable"], v["time"], v["value"], v["unit"]) for v in heard["latest"]] == [
        ("CO2", "2025-06-01T00:01:00", 410, "µmol mol⁻¹"),
        ("TA", "2025-06-01T00:00:00", 20, "°C"),
    ]
    assert (silent["last_heard"], silent["latest"]) == (None, [])


def test_simulated_readings_are_kept_out_of_a_real_station(engine, roof):
    roof.post(at(0, CO2=400))
    assert "real readings" in roof.post(at(60, CO2=1), 409, simulated=True)["detail"]
    demo = Gateway(roof.client, "demo", add_station(engine, "demo"))
    for second in (0, 60):
        demo.post(at(second, CO2=1), simulated=True)
    assert [station["simulated"] for station in roof.get("stations").json()] == [False, True]


def test_formulas_stay_text_in_the_download(engine, client):
    name = '=HYPERLINK("x","a/b"); 站'
    variables = ["=1+1", "+A1", "-A1", "@SUM(A1)", 'a,"=b"', "<b>"]
    station = Gateway(client, name, add_station(engine, name))
    station.post(at(0, **dict.fromkeys(variables, -1.5)))
    answer = station.get("readings.csv")
    header, row = csv.reader(io.StringIO(answer.text))
    assert header[2:] == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", 'a,"=b"', "<b>"]
    assert row[1:] == [f"'{name}", *["-1.5"] * 6]
    _, file = answer.headers["content-disposition"].split(";")
    assert unquote(file) == f" filename*=UTF-8''{name}.csv"


def test_the_docs_describe_every_operation(client):
    paths, page = client.get("/openapi.json").json()["paths"], client.get("/docs").text
    assert {"/api/readings", "/api/readings.csv"} < set(paths)
    for path, methods in paths.items():
        assert all(f"{method.upper()} {path}<" in page for method in methods)
    assert "//" not in page
