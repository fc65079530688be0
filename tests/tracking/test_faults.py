"""Whatever happens to the store, the disk or the process: finished work is on disk, and each run arrives once."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from fluxml.tracking.model_folder import load_predictor
from fluxml.tracking.store import connect
from tests.execution.stage import all_runs, fits, kill_tree, puppet, staged_here, sweep_command, with_puppet  # noqa: F401
from tests.postgres import restart_postgres
from tests.support import environment, fluxml, lacking, wait_until
from tests.tracking.faults import fill, passed, served_store

TRIALS = [f"trial {number}" for number in range(4)]
CHILDREN = {"run": ["puppet/0", "puppet/1", "ridge"], "sweep": ["puppet", "puppet/default", "ridge", *TRIALS]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with served_store(tmp_path_factory.mktemp("served")) as store:
        yield store


@pytest.fixture
def store(served, monkeypatch, tmp_path):
    served.fault = passed
    monkeypatch.setenv("MLFLOW_TRACKING_URI", served.direct)
    return served


@pytest.fixture
def command(tower_file, puppet, tmp_path):  # noqa: F811
    """Starts a run or a sweep, in an experiment and under a name of the test's own."""

    @contextmanager
    def start(kind, *options, **extra):
        keys = {"inputs": "[LE]", "analyses": "{}", "variants.puppet.offset": "[0, 1]"} | staged_here()
        run = ["-m", "fluxml", "run", "nee", "--data", tower_file, "--models=puppet,ridge"]
        run += [f"--set={key}={value}" for key, value in keys.items()]
        words = run if kind == "run" else sweep_command(tower_file, "--trials", len(TRIALS))
        words = [sys.executable, *words, f"--set=name={tmp_path.name}", *(options or ["--out=out"])]
        with Path("log").open("w") as log:
            process = subprocess.Popen(
                words, env=environment(**with_puppet(puppet), **extra), stdout=log, stderr=log
            )
        try:
            yield process
        finally:
            kill_tree(process.pid)
            process.wait()

    return start


def ended(process, status, messages=0):
    found = process.wait(150)
    log = Path("log").read_text()
    assert (
        (found, log.count("Error:")) == (status, messages) and "Traceback" not in log and "s3cret" not in log
    ), log
    return log


def own_runs():
    client = connect()
    experiment = client.get_experiment_by_name(Path.cwd().name)
    return client.search_runs([experiment.experiment_id]) if experiment else []


def parents():
    return sorted(run.info.status for run in own_runs() if "mlflow.parentRunId" not in run.data.tags)


def versions():
    return connect().search_model_versions(f"name LIKE '{Path.cwd().name}%'")


def assert_on_disk(folder="out"):
    assert all(Path(folder, name).stat().st_size for name in ("predictions.csv", "scores.csv", "report.html"))
    assert len(load_predictor(folder).predict_frame(pd.read_csv("XX-Sim.csv")))


def assert_arrived_once(kind):
    summary, client = json.loads(Path("out/summary.json").read_text()), connect()
    children = [run for run in own_runs() if run.data.tags.get("mlflow.parentRunId") == summary["run_id"]]
    assert sorted(run.info.run_name for run in children) == CHILDREN[kind]
    assert all(run.info.status == "FINISHED" and run.data.metrics for run in children)
    assert "RUNNING" not in {run.info.status for run in own_runs()} and parents().count("FINISHED") == 1
    assert max(Counter(run.info.run_name for run in own_runs())[name] for name in TRIALS) == (kind == "sweep")
    assert "report.html" in {file.path for file in client.list_artifacts(summary["run_id"])}
    assert len(versions()) == 1 and summary["aliases"] == ["challenger", "champion"]
    assert "Nothing is waiting" in fluxml("sync").stdout


@pytest.mark.parametrize("kind", CHILDREN)
def test_lost_requests_and_lost_answers_cost_nothing_and_repeat_nothing(store, command, kind):
    seen = Counter()

    def fault(path):
        """Of each kind of request, the first is lost, and so are the answers to the second and the fifth."""
        seen[name := path.partition("?")[0].split("/artifacts/")[0]] += 1
        return {1: (502, False), 2: (502, True), 5: (502, True)}.get(seen[name])

    store.fault = fault
    with command(kind, MLFLOW_TRACKING_URI=store.proxy) as process:
        ended(process, 0)
    assert_arrived_once(kind)


def test_a_server_that_restarts_holds_no_trial_up_and_is_waited_for(store, command):
    numbers = count()
    store.fault = lambda path: store.stop() if next(numbers) == 6 else None
    with command("sweep", MLFLOW_TRACKING_URI=store.proxy) as process:
        wait_until(lambda: Path("out/report.html").exists() and next(numbers) > 7)
        assert_on_disk()
        assert process.poll() is None
        store.start()
        ended(process, 0)
    assert_arrived_once("sweep")


@pytest.mark.parametrize(
    ("refused", "status"), [("/api", 502), ("registered-models", 403), ("mlflow-artifacts", 500)]
)
def test_what_a_store_will_not_take_is_sent_later(store, command, refused, status):
    store.fault = lambda path: (status, False) if refused in path else None
    with command("run", MLFLOW_TRACKING_URI=store.proxy, FLUXML_TRACKING_WAIT="2") as process:
        assert "'fluxml sync' sends the rest" in ended(process, 1, messages=1)
    assert_on_disk()
    assert "RUNNING" not in parents() and not versions()
    store.fault = passed
    fluxml("sync", MLFLOW_TRACKING_URI=store.proxy)
    assert_arrived_once("run")


@pytest.mark.parametrize(
    ("kind", "sent", "fitted"),
    [
        ("run", signal.SIGHUP, 2),
        ("run", signal.SIGKILL, 0),
        ("sweep", signal.SIGKILL, 2),
        ("sweep", signal.SIGHUP, 5),
    ],
)
def test_a_signal_leaves_no_run_running(store, command, kind, sent, fitted):
    (hold := Path(f"hold-{fitted}")).touch()
    with command(kind) as process:
        fits(fitted + 1)
        wait_until(parents)
        if sent == signal.SIGKILL:  # the sender too, as a batch system's limit would
            kill_tree(process.pid)
        process.send_signal(sent)
        ended(process, 130 if sent == signal.SIGHUP else -sent)
    assert parents() == (["KILLED"] if sent == signal.SIGHUP else ["RUNNING"])
    hold.unlink()
    with command(kind) as process:
        ended(process, 0)
    assert parents() == ["FINISHED", "KILLED"]
    assert_arrived_once(kind)


@pytest.mark.parametrize("request_name", ["artifacts", "model-versions/create"])
def test_a_kill_during_the_last_sending_loses_nothing(store, command, request_name):
    with command("run", MLFLOW_TRACKING_URI=store.proxy) as process:
        store.fault = lambda path: kill_tree(process.pid) if request_name in path else None
        ended(process, -signal.SIGKILL)
    store.fault = passed
    assert_on_disk()
    fluxml("sync", MLFLOW_TRACKING_URI=store.proxy)
    assert_arrived_once("run")


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk]).returncode:
        lacking("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_out_folder_loses_no_result_and_crowns_no_model(store, command, small_disk):
    Path("hold-2").touch()
    with command("run", f"--out={small_disk}/out") as process:
        fits(3)
        fill(small_disk)
        Path("hold-2").unlink()
        log = ended(process, 1, messages=1)
    assert_on_disk(log.partition("They are in ")[2].partition(" instead")[0])
    assert parents() == ["FAILED"] and not versions()


@pytest.mark.parametrize("kind", CHILDREN)
def test_a_full_store_catches_up_once_there_is_room(command, small_disk, monkeypatch, kind):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{small_disk}/mlflow.db")
    all_runs()
    Path("hold-2").touch()
    with command(kind, FLUXML_STORAGE="state") as process:
        fits(3)
        wait_until(parents)
        fill(small_disk)
        Path("hold-2").unlink()
        ended(process, 1, messages=1)
    assert_on_disk()
    (small_disk / "ballast").unlink()
    fluxml("sync")
    assert_arrived_once(kind)


def test_a_sweep_rides_out_a_restart_of_its_database(store, command, postgres_database):
    Path("hold-2").touch()
    with command("sweep", FLUXML_STORAGE=postgres_database.replace("postgresql:", "postgres:")) as process:
        fits(3)
        with restart_postgres():
            Path("hold-2").unlink()
        ended(process, 0)
    assert_arrived_once("sweep")
