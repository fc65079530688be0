"""Every test here runs on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, event, select
from sqlalchemy.exc import OperationalError

from fluxml.errors import InputError
from fluxml.station import limits
from fluxml.station.accounts import add_reader, add_station
from fluxml.station.ingest import remove_readings
from fluxml.store.database import VERSION_TABLE, database_url, open_store, writing
from fluxml.store.schema import metadata
from tests.station.feed import Gateway, at, on_both

pytestmark = on_both


def test_the_migrations_make_the_schema(engine):
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_commits_wait_for_the_disk(engine):
    question, answer = {"sqlite": ("PRAGMA synchronous", 2), "postgresql": ("SHOW synchronous_commit", "on")}[
        engine.name
    ]
    with writing(engine) as connection:
        assert connection.exec_driver_sql(question).scalar() == answer


def test_a_newer_schema_is_refused(engine, database):
    with writing(engine) as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(InputError, match=r"schema version 99.*Upgrade fluxml"), open_store(database):
        pass


def test_another_programs_database_is_refused(database):
    other = create_engine(database_url(database))
    with other.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE runs (id INTEGER)")
    other.dispose()
    with pytest.raises(InputError, match="not a station store"), open_store(database, create=True):
        pass


def test_tokens_are_stored_hashed(engine):
    tokens = [add_station(engine, "roof"), add_reader(engine, "lab")]
    with engine.connect() as connection:
        dump = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert "roof" in dump and "lab" in dump
    assert not any(token[-20:] in dump for token in tokens)
    with pytest.raises(InputError, match="--renew"):
        add_station(engine, "roof")


def test_values_come_back_exactly_and_a_row_a_time(roof):
    roof.post(at(0.000001, CO2=0.1 + 0.2))
    roof.post([at(0.000001, TA=-3), at(1, TA=1e-300, CO2=None, RH=-9999)])
    assert roof.get("readings.csv").text == (
        "time,station,CO2,TA\n"
        "2025-06-01T00:00:00.000001,roof,0.30000000000000004,-3.0\n"
        "2025-06-01T00:00:01.000000,roof,,1e-300\n"
    )


def test_resending_is_harmless(roof):
    readings = [at(60 * i, CO2=400 + i, TA=20) for i in range(12)]
    assert roof.post(readings[:8]) == {"readings": 8, "new": 16, "known": 0, "replaced": 0}
    assert roof.post(readings[4:] * 2) == {"readings": 16, "new": 8, "known": 8, "replaced": 0}
    assert roof.download()["CO2"].tolist() == list(range(400, 412))
    assert roof.download(step=300)["CO2"].tolist() == [402, 407, 410.5]


def test_a_late_reading_takes_its_place(roof):
    roof.post([at(0, CO2=400), at(600, CO2=430)])
    roof.post(at(100, CO2=410))
    assert roof.download()["CO2"].tolist() == [400, 410, 430]
    assert roof.download(step=300)["CO2"].tolist() == [405, 430]
    assert roof.get("stations").json()[0]["latest"][0]["value"] == 430


def test_a_different_value_is_refused_whole_unless_it_replaces(roof):
    roof.post([at(0, CO2=1e29), at(60, CO2=410)])
    before = roof.get("readings.csv").text
    batch = [at(120, TA=20, CO2=420), at(0, CO2=400)]
    refusal = roof.post(batch, 409)
    assert refusal["row"] == 2 and "1e+29 is stored" in refusal["detail"]
    assert roof.get("readings.csv").text == before
    assert roof.post(batch, replace=True) == {"readings": 2, "new": 2, "known": 0, "replaced": 1}
    assert roof.download(step=300)["CO2"].tolist() == [410]


def test_a_failed_commit_is_not_acknowledged(roof, engine):
    def fail(connection):
        raise OperationalError("COMMIT", None, OSError("disk full"))

    event.listen(engine, "commit", fail)
    roof.post(at(0, CO2=400), 503)
    event.remove(engine, "commit", fail)
    assert roof.download().empty
    assert roof.post(at(0, CO2=400))["new"] == 1


def test_overlapping_batches_at_once_store_each_value_once(roof):
    batches = [[at(7 * i, CO2=i, TA=1) for i in range(first, first + 100)] for first in range(0, 160, 20)]
    with ThreadPoolExecutor(8) as pool:
        assert sum(receipt["new"] for receipt in pool.map(roof.post, batches)) == 2 * 240
    assert roof.download()["CO2"].tolist() == list(range(240))
    assert roof.download(step=3600, coverage=0)["CO2"].tolist() == [119.5]


def test_means_equal_those_of_pandas_in_any_order_of_arrival(roof):
    rng = np.random.default_rng(0)
    seconds = rng.choice(30_000, 900, replace=False)
    start = pd.Timestamp("1969-12-31 20:00")  # stored times change sign in this record
    sent = pd.Series(rng.normal(400, 30, 900), start + pd.to_timedelta(seconds, "s"))
    readings = [{"time": time.isoformat(), "CO2": value} for time, value in sent.items()]
    for first in range(0, 900, 200):
        roof.post(readings[first : first + 300])
    for step in (45, 300, 420, 3600):
        expected = sent.resample(f"{step}s", origin="epoch").mean().dropna()
        found = roof.download(step=step, coverage=0)
        assert pd.to_datetime(found["time"]).tolist() == expected.index.tolist()
        np.testing.assert_allclose(found["CO2"], expected, rtol=1e-12)


@pytest.mark.parametrize("step", [60, 300])
def test_wind_direction_is_averaged_as_a_vector(roof, step):
    pairs = [(350, 10), (300, 20), (90, 270)]
    roof.post([at(300 * i + j, WD=d, CO2=d) for i, pair in enumerate(pairs) for j, d in enumerate(pair)])
    assert roof.get("series", step=step).json()["values"] == {"WD": [0, 340, None], "CO2": [180, 160, 180]}


def test_rain_is_added_up(roof):
    roof.post([at(60 * i, P=0.25, wind_dir=[350, 10][i % 2]) for i in range(10)])
    assert roof.get("series", step=600).json()["values"] == {"P": [2.5], "wind_dir": [0]}


def test_a_range_holds_nothing_from_outside_it(roof):
    roof.post([at(60 * i, CO2=i) for i in range(20)])
    within = {"start": at(360)["time"], "end": at(660)["time"]}
    assert roof.download(**within)["CO2"].tolist() == [6, 7, 8, 9, 10]
    assert roof.get("series", **within).json()["values"] == {"CO2": [7.5, 10]}
    for start, end, means in [(200, 1000, [4, 7, 12, 15.5]), (310, 430, [6.5])]:
        assert roof.download(step=300, start=at(start)["time"], end=at(end)["time"])["CO2"].tolist() == means


def test_a_day_with_two_of_48_values_has_no_mean(roof):
    roof.post([at(1800 * i, TA=i // 48) for i in range(144) if not 50 <= i < 96])
    roof.post([at(60 * i, P=0.2) for i in (0, 5, 10, 15, 2000)])  # a gauge that sends only its tips
    days = roof.download(step=86400)
    np.testing.assert_allclose(days[["TA", "P"]].T, [[0, np.nan, 2], [0.8, 0.2, np.nan]])
    alone = {"step": 86400, "start": "2025-06-02", "end": "2025-06-03"}
    assert roof.get("series", **alone).json()["values"]["TA"] == [None]
    assert roof.download(coverage=0, **alone)["TA"].tolist() == [1]


def test_each_station_has_its_own_clock_and_data(engine, client, roof):
    east = Gateway(client, "东站", add_station(engine, "东站", utc_offset=8))
    readings = [{"time": "2025-06-01T00:00:00Z", "温度": 1}, {"time": "2025-06-01T09:00:00", "温度": 2}]
    east.post(readings)
    roof.post({"time": "2025-06-01T02:00:00+02:00", "温度": 3})
    assert east.download()["time"].tolist() == ["2025-06-01T08:00:00", "2025-06-01T09:00:00"]
    assert east.download(start="2025-06-01T00:30:00Z")["温度"].tolist() == [2]
    assert roof.download().to_numpy().tolist() == [["2025-06-01T00:00:00", "roof", 3]]


def test_a_range_past_the_limit_is_refused_until_it_is_averaged(roof, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_VALUES", 50)
    roof.post([at(10 * i, CO2=i) for i in range(51)])
    for step in (0, 60):
        assert "more than 50 values" in roof.get("readings.csv", 422, step=step).json()["detail"]
    assert len(roof.download(step=300)) == 2
    assert len(roof.download(start=at(300)["time"])) == 21


def test_a_range_or_a_station_can_be_removed(engine, roof):
    roof.post([at(60 * minute, CO2=minute) for minute in range(15)] + [at(200, TA=1)])
    times = pd.to_datetime(roof.download()["time"])
    assert remove_readings(engine, "roof", times[2], times[13]) == 11
    assert roof.download(step=300).drop(columns=["time", "station"]).to_dict("list") == {"CO2": [0.5, 13]}
    assert remove_readings(engine, "roof", None, None) == 5
    roof.post(at(0, CO2=1), 401)
