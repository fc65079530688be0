"""`mlflow run --backend ray` against a real Ray head, and a real MLflow server on PostgreSQL."""

import json
import signal
from pathlib import Path

import mlflow
import pandas as pd
import psutil
import pytest
from mlflow.exceptions import ExecutionException

from fluxml.execution import jobs, ray_internals
from fluxml.tracking import backend
from fluxml.tracking.store import connect
from tests.execution.stage import SPACE, alive, all_runs, driver, ray_cluster, trial_runs
from tests.support import ROOT, free_port, python, server, wait_until

PLAIN_PROJECT = """
entry_points:
  main:
    parameters: {file: path, text: string}
    command: cat {file}; echo {text}; exit 7
  wait:
    parameters: {file: string}
    command: echo $$ > {file}; sleep 600
"""


@pytest.fixture(scope="module")
def services(postgres, tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("server")
    options = (
        f"--backend-store-uri {postgres}/postgres --artifacts-destination {folder} --port {port} --workers 1"
    )
    uri, command = f"http://127.0.0.1:{port}", ["-m", "mlflow", "server", *options.split()]
    with (
        server(command, f"{uri}/health", folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"),
        ray_cluster((1, 0), dashboard=True) as cluster,
    ):
        yield cluster, uri


@pytest.fixture
def cluster(services, monkeypatch):
    cluster, uri = services
    for name, value in (cluster.client | {"MLFLOW_TRACKING_URI": uri}).items():
        monkeypatch.setenv(name, value)
    Path("cluster.json").write_text(json.dumps({"address": cluster.dashboard}))
    Path("plain").mkdir()
    Path("plain/MLproject").write_text(PLAIN_PROJECT)
    ray_internals.forget_token()  # an earlier test's cluster had another
    return cluster


def mlflow_run(project, *parameters, entry="main"):
    listed = [word for parameter in parameters for word in ("-P", parameter)]
    return [
        "-m",
        "mlflow",
        "run",
        project,
        "-e",
        entry,
        "--backend",
        "ray",
        "--backend-config",
        "cluster.json",
        *listed,
    ]


def test_a_sweep_is_shipped_with_its_data_and_resumed_by_a_second_job(cluster, tower_file):
    Path("my space.yaml").write_text(SPACE)
    study = {
        "target": "NEE",
        "inputs": ["LE", "H"],
        "baselines": ["ridge"],
        "data": {"files": [tower_file.name]},
    }
    config = {"address": cluster.dashboard, "runtime_env": {"excludes": ["data", "*.csv"]}}
    Path("cluster.json").write_text(json.dumps(config))  # which must strip neither fluxml/data nor the input
    Path("mine.yaml").write_text(json.dumps(study))
    common = ["model=puppet", "space=my space.yaml", "name=shipped", "out=out", "study=mine.yaml"]
    python(*mlflow_run(ROOT, *common, "trials=2", entry="sweep"))
    first = [run.info.run_id for run in trial_runs()]
    done = python(*mlflow_run(ROOT, *common, "trials=3", f"data={tower_file.name}", entry="sweep"))
    assert "trials: 3/3" in done.stdout and "trials: 1/3" not in done.stdout
    assert len(pd.read_csv("out/trials.csv")) == 3
    run = connect().get_run(json.loads(Path("out/summary.json").read_text())["run_id"])
    assert (run.info.status, run.data.tags["mlflow.project.backend"]) == ("FINISHED", "ray")
    trials = trial_runs()
    assert [each.info.run_id for each in trials[:2]] == first and len(trials) == 3
    assert all("/" in each.data.tags["fluxml.node"] for each in trials)  # a Ray node's id follows the host
    assert list(cluster.home.glob(".local/state/fluxml/sweeps/*/shipped.journal"))
    assert connect().get_registered_model("mine-NEE-XX-Sim").aliases["challenger"] == "2"


def test_a_failing_job_passes_on_its_output_and_status(cluster):
    Path("it's here.txt").write_text("shipped\n")
    done = python(
        *mlflow_run("plain", "file=it's here.txt", "text=$(echo no); yes"), "--run-name", "fails", status=7
    )
    assert done.stdout.count("shipped\n$(echo no); yes\n") == 1
    assert [run.info.status for run in all_runs() if run.info.run_name == "fails"] == ["FAILED"]


def test_a_study_of_its_own_folder_refuses_bad_input_on_the_cluster(cluster):
    done = python(*mlflow_run(ROOT / "projects" / "nee", "data=absent.csv"), status=2)
    assert "Error: absent.csv" in done.stdout


def test_a_signal_stops_the_job(cluster, tmp_path):
    note = tmp_path / "pid"
    with driver([*mlflow_run("plain", f"file={note}", entry="wait"), "--run-name", "stopped"]) as process:
        job = psutil.Process(int(wait_until(lambda: note.exists() and note.read_text(), 300)))
        process.send_signal(signal.SIGTERM)
        assert process.wait(120) == 130
    wait_until(lambda: not alive([job]))
    assert [run.info.status for run in all_runs() if run.info.run_name == "stopped"] == ["KILLED"]


def test_what_a_remote_cluster_could_not_use_is_refused_before_submitting(cluster, monkeypatch, tmp_path):
    def refused(message, config=None, experiment=None, **parameters):
        config = {"address": cluster.dashboard} | (config or {})
        connect()
        with pytest.raises(ExecutionException, match=message):
            mlflow.projects.run(
                str(ROOT),
                parameters=parameters,
                backend="ray",
                backend_config=config,
                experiment_id=experiment,
            )

    before = len(all_runs()), len(jobs.Cluster(cluster.dashboard).client().list_jobs())
    refused("Did you mean 'address'", {"adress": cluster.dashboard})
    refused("cannot be used", {"address": f"http://127.0.0.1:{free_port()}"})
    refused("would lie in the job's folder", storage="sqlite:///state.db")
    with Path("large.csv").open("wb") as large:
        large.truncate(jobs.PACKAGE_BYTES + 1)
    refused("a Ray job can carry 95", data="large.csv")
    assert not jobs.Cluster(cluster.dashboard).is_remote()
    answers = iter([True, False] * 3)  # the address is a tunnel's: local, with a head node that is not
    monkeypatch.setattr(jobs, "on_this_machine", lambda host: next(answers))
    refused("cannot reach the tracking store http://127.0.0.1")
    refused("cannot reach the tracking store sqlite", {"tracking_uri": "sqlite:////mlflow.db"})
    monkeypatch.setattr(backend, "is_loopback", lambda host: False)
    refused(
        "cannot reach the experiment's artifacts",
        experiment=connect().create_experiment("local", str(tmp_path)),
    )
    assert (len(all_runs()), len(jobs.Cluster(cluster.dashboard).client().list_jobs())) == before
