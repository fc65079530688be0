"""What the tests of sweeps share: the puppet model, its sweeps, and Ray clusters on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from fluxml.execution.connection import SHORT_TEMP, private_environment
from fluxml.studies.loading import load_study
from fluxml.studies.sweep import SweepOptions, open_sweep
from fluxml.tracking.store import connect
from tests.support import ROOT, environment, free_port, wait_until

STUDY = {"inputs": ["LE", "H"], "repeats": 1, "baselines": ["ridge"], "history": 4}
SPACE = "offset: {type: float, low: -2, high: 2}"


def install_puppet(folder):
    """Make `folder` hold an installed package that registers the model `puppet`."""
    (info := folder / "puppet-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: puppet\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[fluxml.models.estimate]\npuppet = puppet:Puppet\n")
    shutil.copy(Path(__file__).with_name("puppet.py"), folder)
    return folder


@pytest.fixture
def puppet(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(install_puppet(tmp_path / "package"))
    return tmp_path / "package"


@contextmanager
def held_sweep(data, space=SPACE, settings=None, **options):
    Path("space.yaml").write_text(space)
    options = SweepOptions.parse({"model": "puppet", "space": "space.yaml", "name": "s"} | options)
    with open_sweep(load_study("nee", STUDY | (settings or {})), options, [data]) as sweep:
        yield sweep


def sweep_command(data, *options):
    """The same sweep as `held_sweep`'s with the setting `stage`, as arguments of Python."""
    Path("space.yaml").write_text(SPACE)
    settings = [f"--set={key}={value}" for key, value in (STUDY | staged_here()).items()]
    sweep = ["sweep", "nee", "--model", "puppet", "--space", "space.yaml", "--name", "s", "--data", str(data)]
    return ["-m", "fluxml", *sweep, *settings, *map(str, options)]


def staged_here():
    return {"params.puppet.stage": str(Path.cwd())}


def fits(count):
    """The process ids of the puppet's fits, oldest first, once there are `count`."""
    wait_until(lambda: len(list(Path().glob("fit-*"))) >= count, 300)
    return [int(path.name.rpartition("-")[2]) for path in sorted(Path().glob("fit-*"))]


def all_runs():
    client = connect()
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def trial_runs():
    runs = [run for run in all_runs() if "fluxml.trial" in run.data.tags]
    return sorted(runs, key=lambda run: int(run.data.tags["fluxml.trial"]))


def assert_each_trial_once(sweep, finished, count):
    records, runs = sweep.trials.search.records(), trial_runs()
    assert len(sweep.trials.search.searches["puppet"].study.trials) == count
    assert [record.number for record in records] == list(range(count))
    assert [run.info.run_name for run in runs] == [f"trial {number}" for number in range(count)]
    assert [float(run.data.params["offset"]) for run in runs] == [
        record.point["offset"] for record in records
    ]
    assert len({record.point["offset"] for record in records}) == count
    assert {(run.info.status, run.data.tags["mlflow.parentRunId"]) for run in runs} == {
        ("FINISHED", finished.summary["run_id"])
    }
    assert "RUNNING" not in {run.info.status for run in all_runs()}


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
    return found


def kill_tree(pid):
    """Kill a process that a test started, and all that descend from it."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for each in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)


@contextmanager
def driver(arguments, prefix=(), cwd=None, **extra):
    process = subprocess.Popen(
        [*prefix, sys.executable, *map(str, arguments)], cwd=cwd, env=environment(**extra)
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process.pid)
        process.wait()


@dataclass
class Cluster:
    """`client` is the environment of those who use the cluster."""

    address: str
    dashboard: str
    home: Path
    client: dict
    raylets: list


@contextmanager
def ray_cluster(*nodes, dashboard=False):
    """Real Ray nodes, each given as (CPUs, logical GPUs), the head first."""
    with tempfile.TemporaryDirectory(dir=SHORT_TEMP, ignore_cleanup_errors=True) as folder:
        home, port = Path(folder), free_port()
        private = private_environment(home)
        listed = [{"num_cpus": cpus, "num_gpus": gpus} for cpus, gpus in nodes]
        listed[0] |= {
            "include_dashboard": dashboard,
            "dashboard_port": port,
            "dashboard_agent_listen_port": 0,
        }
        script = Path(__file__).with_name("nodes.py")
        extra = {
            "PYTHONPATH": str(install_puppet(home / "package")),
            "RAY_TMPDIR": folder,
            "XDG_STATE_HOME": "",
        }
        with driver(["-P", script, home, json.dumps(listed)], cwd=home, **private, **extra) as process:
            wait_until(lambda: process.poll() is not None or (home / "ready").exists(), 400)
            assert process.poll() is None, "the nodes did not start"
            address, raylets = json.loads((home / "ready").read_text())
            client = {"RAY_AUTH_TOKEN": private["RAY_AUTH_TOKEN"]}
            yield Cluster(address, f"http://127.0.0.1:{port}", home, client, raylets)


def with_puppet(package):
    return {"PYTHONPATH": os.pathsep.join([str(ROOT), str(package)])}
