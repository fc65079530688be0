"""A folder in which an earlier release has worked opens whole, and the work goes on.

fixtures/working-folders/make.py made each archive with that release, from simulated data. Never make one again.
The tests use the command line and the documented Python alone, and share one unpacked folder for each release.
"""

import json
import os
import sqlite3
import tarfile
from contextlib import chdir, closing
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from typer.testing import CliRunner

import fluxml
from fluxml.cli import app
from tests.support import free_port, server

ARCHIVES = Path(__file__).parent / "fixtures" / "working-folders"
MODEL, FILLER = "nee-XX-Sim", "gapfill-NEE-XX-Sim"
QUICK = ["--workers", "0", "--set", "analyses={}", "--set", "repeats=1", "--set", "baselines=[ridge]"]
TEXT_FILES = {".json", ".jsonl", ".journal", ".yaml"}

only_with_a_queue = pytest.mark.parametrize("release", ["0.3.0"], indirect=True)


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def read_json(path):
    return json.loads(Path(path).read_bytes())


def facts():
    return read_json("expected/facts.json")


def store():
    return mlflow.MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")


def versions(name):
    return sorted(int(each.version) for each in store().search_model_versions(f"name = '{name}'"))


def champion(name):
    return int(store().get_registered_model(name).aliases["champion"])


def relocate(old, new):
    """MLflow's store, the queue and a sweep's journal hold absolute paths."""
    for path in Path().rglob("*"):
        if path.suffix in TEXT_FILES or path.name == "MLmodel":
            path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        columns = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        )
        for table, column in database.execute(columns).fetchall():
            update = f'UPDATE "{table}" SET "{column}" = replace("{column}", ?, ?) WHERE instr("{column}", ?)'
            database.execute(update, (old, new, old))


@pytest.fixture(scope="module", params=["0.2.0", "0.3.0"])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def opened(release, tmp_path_factory):
    """The release's folder after the first command that its user gives: `fluxml sync`."""
    scratch = tmp_path_factory.mktemp(release)
    with tarfile.open(ARCHIVES / f"{release}.tar.xz") as archive:
        archive.extractall(scratch, filter="data")
    with chdir(scratch / "work"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(scratch / "state"))
        relocate(facts()["folder"], Path.cwd().as_posix())
        command("sync")
    return scratch / "work"


@pytest.fixture(autouse=True)
def in_the_folder(own_folder, opened, monkeypatch):
    monkeypatch.chdir(opened)


def assert_predicts_as_version(number, found):
    expected = pd.read_csv(f"expected/{number}.csv", parse_dates=["time"])
    columns = ["time", "series", "variable", "model", "predicted", "lower", "upper"]
    pd.testing.assert_frame_equal(found[columns], expected[columns], check_dtype=False, atol=1e-3)


def test_the_old_versions_are_listed_and_predict_as_they_did():
    assert command("models", "list").count(MODEL) == len(versions(MODEL)) >= 2
    for number in (1, 2):
        assert_predicts_as_version(
            number, fluxml.load_model(f"models:/{MODEL}/{number}").predict("later.csv")
        )


@only_with_a_queue
def test_an_old_results_folder_predicts_as_it_did():
    command("predict", "results/first", "later.csv", "--out", "predicted.csv")
    assert_predicts_as_version(1, pd.read_csv("predicted.csv", parse_dates=["time"]))


@only_with_a_queue
def test_the_waiting_run_arrives_and_its_better_model_becomes_the_champion():
    summary = read_json("results/waiting/summary.json")
    assert summary["model_uri"] == f"models:/{MODEL}/3"
    run = store().get_run(summary["run_id"])
    assert run.info.status == "FINISHED"
    assert "test_rmse" in run.data.metrics
    assert "predictions.csv" in [each.path for each in store().list_artifacts(run.info.run_id)]
    assert champion(MODEL) == 3
    assert_predicts_as_version(3, fluxml.load_model(f"models:/{MODEL}@champion").predict("later.csv"))


@only_with_a_queue
def test_the_jam_of_a_second_filler_is_gone_and_nothing_is_lost():
    assert "Nothing is waiting" in command("sync")
    assert versions(FILLER) == [1, 2]
    assert champion(FILLER) == 1
    summary = read_json("results/filled-again/summary.json")
    assert summary["model_uri"] == f"models:/{FILLER}/2"
    assert store().get_run(summary["run_id"]).info.status == "FINISHED"


@only_with_a_queue
def test_the_old_filler_fills_as_it_did():
    found = fluxml.fill_gaps("later.csv", filler=f"models:/{FILLER}@champion", track=False).filled
    expected = pd.read_csv("expected/filled.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False, atol=1e-3)


def test_a_rerun_replaces_the_old_results_and_is_compared_with_the_old_champion():
    """The earlier run was of boosted trees, and has a figure of their training that ridge lacks."""
    out = Path("results/second")
    stale = b"of the earlier run"
    earlier_figures = set(out.glob("figures/*"))
    for figure in earlier_figures:
        written = figure.stat()  # 0.2.0 listed no files, so its figures are known by their age
        figure.write_bytes(stale)
        os.utime(figure, (written.st_atime, written.st_mtime))
    (out / "notes.txt").write_text("the user's own")
    earlier = versions(MODEL)
    crowned = champion(MODEL)

    worse = ["--models", "ridge", "--set", "inputs=[WS]", "--set", "calendar=false"]
    command(
        "run", "nee", "--data", "XX-Sim.csv", *QUICK, *worse, "--set", "registry.champion=true", "--out", out
    )

    summary = read_json(out / "summary.json")
    assert summary["best_model"] == "ridge"
    assert set(pd.read_csv(out / "predictions.csv")["model"]) == {"ridge"}
    assert (out / "report.html").stat().st_size > 0
    assert earlier_figures - set(out.glob("figures/*"))
    assert not [path for path in out.glob("figures/*") if path.read_bytes() == stale]
    assert (out / "notes.txt").read_text() == "the user's own"
    assert summary["model_uri"] == f"models:/{MODEL}/{earlier[-1] + 1}"
    assert versions(MODEL) == [*earlier, earlier[-1] + 1]
    assert "worse" in summary["comparison"]
    assert champion(MODEL) == crowned


def test_the_killed_sweep_continues_with_its_old_trials():
    values = facts()["trials"]
    command(*facts()["sweep"], "--trials", len(values) + 2, "--out", "results/sweep")
    trials = pd.read_csv("results/sweep/trials.csv")
    assert list(trials["state"]) == ["COMPLETE"] * (len(values) + 2)
    assert list(trials["value"][: len(values)]) == pytest.approx(values, rel=1e-4)
    assert len(list(Path("sweeps").glob("*.journal"))) == 1
    experiment = store().get_experiment_by_name("nee").experiment_id
    runs = store().search_runs([experiment])
    assert sum("fluxml.state" in run.data.tags for run in runs) == len(trials)
    assert "RUNNING" not in {run.info.status for run in runs}


def test_the_station_store_gives_its_readings_and_takes_more_with_the_old_token():
    def stored():
        return fluxml.read("stations.db").to_frame()[list(sent)]

    sent = pd.read_csv("expected/readings.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(stored(), sent, check_dtype=False)

    more = sent.assign(time=sent["time"] + pd.Timedelta(days=2))
    more.to_csv("more.csv", index=False)
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with server(["-m", "fluxml", "station", "serve", "--port", port], url):
        command("station", "replay", "more.csv", "--url", url, "--token", facts()["token"])
    pd.testing.assert_frame_equal(stored(), pd.concat([sent, more], ignore_index=True), check_dtype=False)
