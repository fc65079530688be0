"""The store as a study's data."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fluxml.data.options import Site
from fluxml.data.radiation import sun_height
from fluxml.errors import InputError
from fluxml.evaluation.study import Study
from fluxml.sources.opening import open_source
from fluxml.station.accounts import add_station
from fluxml.studies.loading import load_study
from fluxml.studies.starter import write_study
from tests.station.feed import Gateway, at, on_both

STUDY = Study(name="study", target="CO2")


def load_table(study, paths):
    return open_source(paths, study.data, study.site)


def load(address):
    return load_table(STUDY, [address])


@on_both
def test_a_station_a_range_and_a_step_can_be_chosen(database, engine, roof):
    field = Gateway(roof.client, "field 2", add_station(engine, "field 2"))
    add_station(engine, "silent")
    roof.post([at(60 * i, CO2=400 + i) for i in range(60)])
    field.post([at(60 * i, CO2=500 + i) for i in range(30)])
    both = load(database)
    assert (sorted(both.series), len(both), both.step_seconds) == (["field 2", "roof"], 18, 300)
    one = load(f"{database}?station=field 2&step=600&start=2025-06-01T00:10&end=2025-06-02")
    assert (one.name, one.series, one.simulated) == ("field 2", ["field 2"], False)
    assert one.measured("CO2").tolist() == [514.5, 524.5]


def test_the_sun_is_placed_by_the_stations_clock(database, engine, roof):
    west = Gateway(roof.client, "west", add_station(engine, "west", -8))
    west.post([at(3600 * i, CO2=400) for i in range(24)])
    place = {"latitude": 38, "longitude": -120}
    table = load(database)
    assert table.time[sun_height(table, Site(**place)).argmax()].hour in (11, 12)
    with pytest.raises(InputError, match=r"keeps west on UTC-8, but .* given as \+0"):
        load_table(Study(name="study", target="CO2", site=place | {"utc_offset": 0}), [database])


def test_a_study_file_can_be_started_from_a_store(database, roof):
    roof.post([at(300 * i, CO2=400 + i % 7 + i % 3, TA=10 + i % 7) for i in range(300)])
    write_study([f"{database}?step=600"], Path("studies/roof.yaml"))
    table = load_table(load_study("studies/roof.yaml"), [])
    assert (table.format, len(table), table.step_seconds) == ("station store", 150, 600)


@pytest.mark.parametrize(
    ("interval", "jitter", "step"),
    [(10, 4, 300), (60, 20, 300), (300, 0, 300), (300, 3, 600), (1800, 0, 1800)],
)
def test_readings_off_the_grid_and_apart_become_complete_rows(database, roof, interval, jitter, step):
    rng = np.random.default_rng(0)
    for name, value in {"CO2": 400, "TA": 20, "RH": 60}.items():
        seconds = interval * np.arange(400) + rng.uniform(-jitter, jitter, 400)
        roof.post([at(second, **{name: value}) for second in seconds])
    table = load(database)
    assert table.step_seconds == step
    assert (table.matrix(["CO2", "TA", "RH"])[1:-1] == [400, 20, 60]).all()


def test_simulated_and_real_stations_are_not_pooled(database, engine, roof):
    readings = [at(60 * i, CO2=400) for i in range(20)]
    roof.post(readings)
    Gateway(roof.client, "demo", add_station(engine, "demo")).post(readings, simulated=True)
    with pytest.raises(InputError, match="both simulated and real"):
        load(database)
    assert load(f"sqlite:///{database}?station=demo").simulated


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("station=rof", "Did you mean 'roof'"),
        ("staton=roof", "Did you mean 'station'"),
        ("step=0", "'step' cannot be"),
        ("end=2020-01-01", "has no readings"),
    ],
)
def test_a_bad_choice_is_explained(database, roof, query, message):
    roof.post(at(0, CO2=400))
    with pytest.raises(InputError, match=message):
        load(f"{database}?{query}")


def test_reading_makes_and_changes_no_file():
    with pytest.raises(InputError, match="no station store"):
        load("sqlite:///absent.db")
    with closing(sqlite3.connect("mlflow.db")) as other:
        other.execute("CREATE TABLE runs (id INTEGER)")
    before = Path("mlflow.db").read_bytes()
    with pytest.raises(InputError, match="not a station store"):
        load("mlflow.db")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"mlflow.db": before}


@pytest.mark.parametrize("form", ["{user}:s3cret@{place}/x", "{user}@{place}/x?password=s3cret"])
def test_a_password_is_in_no_message_and_no_setting(postgres, form):
    url = form.format(user="postgresql://tester", place=postgres.rpartition("@")[2])
    with pytest.raises(InputError, match="authentication failed") as refusal:
        load(url)
    assert "s3cret" not in str(refusal.value)
    with pytest.raises(InputError, match="PGPASSWORD") as refusal:
        load_table(Study(name="study", target="CO2", data={"files": [url]}), ["other.csv"])
    assert "s3cret" not in str(refusal.value)
