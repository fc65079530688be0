import signal
import subprocess
import sys
from functools import partial

import pytest

from fluxml.models.estimate.elm import Elm
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.tracking.connection import Connection
from fluxml.tracking.entries import safe_key
from fluxml.tracking.store import connect
from fluxml.tracking.tracker import Tracker
from tests.execution.stage import all_runs
from tests.support import SMALL_NEE, environment, wait_until


def statuses():
    client = connect()
    found = client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])
    return {run.info.run_name: run.info.status for run in found}


def test_a_new_version_is_champion_only_when_first_or_asked(tower_file):
    aliases = []
    for champion in (False, False, True):
        run_study(
            load_study("nee", SMALL_NEE | {"models": ["ridge"], "registry.champion": champion}), [tower_file]
        )
        aliases.append({k: int(v) for k, v in connect().get_registered_model("nee-XX-Sim").aliases.items()})
    assert [(each["champion"], each["challenger"]) for each in aliases] == [(1, 1), (1, 2), (3, 3)]


def test_an_error_fails_the_run_and_keeps_the_finished_models(tower_file, monkeypatch):
    monkeypatch.setattr(Elm, "learn", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_study(load_study("nee", SMALL_NEE | {"models": ["ridge", "elm"]}), [tower_file])
    assert statuses() == {"nee XX-Sim": "FAILED", "ridge": "FINISHED"}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_no_run_running(tower_file, sent):
    endless = [
        "--set",
        "params.ann={epochs: 5000, patience: 5000}",
        "--set",
        "inputs=[LE]",
        "--set",
        "repeats=1",
    ]
    command = [
        sys.executable,
        "-m",
        "fluxml",
        "run",
        "nee",
        "--data",
        tower_file,
        "--models",
        "ridge,elm,ann",
        *endless,
    ]
    heed = partial(signal.signal, sent, signal.SIG_DFL)  # a background shell's children ignore it
    with subprocess.Popen(
        command, env=environment(), stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as process:
        next(line for line in process.stderr if line.startswith("elm"))
        process.send_signal(sent)
        assert "Traceback" not in process.stderr.read()
    found = statuses()
    assert (found["nee XX-Sim"], found["ridge"]) == ("KILLED", "FINISHED")
    assert "RUNNING" not in found.values()


def test_any_text_makes_a_distinct_key_that_mlflow_accepts():
    names = ["RH (%)", "RH [%]", "温度", "../up", "a/b", "", "=SUM(A1)", "x" * 400, "T°"]
    with Connection() as store, Tracker(store).run("keys", "keys") as run:
        run.log(dict.fromkeys(names, 1), dict.fromkeys(names, 1.0))
    (found,) = all_runs()
    data = found.data
    assert len(data.metrics) == len(data.params) == len(names)
    assert safe_key("温度") == "温度"


def test_system_metrics_are_logged_when_switched_on(monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_SYSTEM_METRICS_LOGGING", "true")
    monkeypatch.setenv("MLFLOW_SYSTEM_METRICS_SAMPLING_INTERVAL", "1")
    with Connection() as store, Tracker(store).run("system", "system"):
        wait_until(lambda: any("system/cpu_utilization_percentage" in run.data.metrics for run in all_runs()))
    assert statuses() == {"system": "FINISHED"}
