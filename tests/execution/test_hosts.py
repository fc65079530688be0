"""A sweep across three hosts: network namespaces that are linked to each other and to nothing else.

    submitter 10.77.1.2 -- 10.77.1.1 head 10.77.2.1 -- 10.77.2.2 worker

Each host sees its own home at the same path, and not the others'.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pytest

from fluxml.execution.connection import SHORT_TEMP, private_environment
from tests.execution.stage import SPACE, STUDY, install_puppet, kill_tree
from tests.support import ROOT, environment, wait_until

HEAD, HEAD_INSIDE, WORKER = "10.77.1.1", "10.77.2.1", "10.77.2.2"
TRACKING = f"http://{HEAD}:5000"
TRIALS = 6
RUNS = f"""
import json, urllib.request
ask = urllib.request.Request("{TRACKING}/api/2.0/mlflow/runs/search", b'{{"experiment_ids": ["0"]}}')
ask.add_header("Content-Type", "application/json")
print(urllib.request.urlopen(ask).read().decode())
"""


class Host:
    def __init__(self, stack, name, folder, token):
        self.files, self.home = folder / "hosts" / name, folder / "home"
        (self.files / "work").mkdir(parents=True)
        private = private_environment(self.files) | {"HOME": str(self.home), "RAY_AUTH_TOKEN": token}
        packages = os.pathsep.join([str(ROOT), str(self.home / "package")])
        install_puppet(self.files / "package")
        self.environment = environment(**private, PYTHONPATH=packages, RAY_TMPDIR=str(self.home)) | {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            "XDG_STATE_HOME": "",
            "no_proxy": f"127.0.0.1,{HEAD},{HEAD_INSIDE},{WORKER}",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        script = 'mount --bind "$1" "$2" && mount -t tmpfs none "$3" && hostname "$4" && ip link set lo up && echo && read'
        command = ["unshare", "--net", "--mount", "--uts", "bash", "-c", script, "_"]
        places = [self.files, self.home, folder / "hosts", name]
        holder = subprocess.Popen(
            [*command, *map(str, places)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.stack, self.pid = stack, stack.enter_context(holder).pid
        if not holder.stdout.readline():
            pytest.skip("namespaces cannot be made here")

    def command(self, words):
        inside = ["nsenter", "-t", self.pid, "--net", "--mount", "--uts", "env", "-C", self.home / "work"]
        return list(map(str, [*inside, *words]))

    def run(self, *words, check=True):
        return subprocess.run(
            self.command(words), env=self.environment, check=check, capture_output=True, text=True
        )

    def start(self, *words, **extra):
        process = self.stack.enter_context(
            subprocess.Popen(self.command(words), env=self.environment | extra)
        )
        self.stack.callback(lambda: process.poll() is None and kill_tree(process.pid))
        return process

    def link(self, other, name, own, theirs):
        self.run("ip", "link", "add", name, "type", "veth", "peer", "name", name, "netns", other.pid)
        for host, address in [(self, own), (other, theirs)]:
            host.run("ip", "address", "add", f"{address}/24", "dev", name)
            host.run("ip", "link", "set", name, "up")

    def wait_for(self, address, port):
        wait_until(
            lambda: not self.run("bash", "-c", f"echo > /dev/tcp/{address}/{port}", check=False).returncode,
            300,
        )


@contextmanager
def three_hosts():
    if os.geteuid() or not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        pytest.skip("network namespaces need root, iproute2 and util-linux")
    with (
        tempfile.TemporaryDirectory(dir=SHORT_TEMP, ignore_cleanup_errors=True) as folder,
        ExitStack() as stack,
    ):
        Path(folder, "home").mkdir()
        token = secrets.token_hex(32)
        submitter, head, worker = (
            Host(stack, name, Path(folder), token) for name in ("submitter", "head", "worker")
        )
        head.link(submitter, "front", HEAD, "10.77.1.2")
        head.link(worker, "back", HEAD_INSIDE, WORKER)
        store = [
            "--backend-store-uri",
            "sqlite:///mlflow.db",
            "--workers",
            1,
            "--allowed-hosts",
            f"{HEAD}:5000",
        ]
        head.start(sys.executable, "-m", "mlflow", "server", "--host", HEAD, *store)
        ray = ["ray", "start", "--block", "--object-store-memory", 10**8, "--node-ip-address"]
        head.start(
            *ray, HEAD_INSIDE, "--head", "--num-cpus", 0, "--dashboard-host", HEAD, "--disable-usage-stats"
        )
        submitter.wait_for(HEAD, 8265)
        worker.start(*ray, WORKER, "--address", f"{HEAD_INSIDE}:6379", "--num-cpus", 1)
        submitter.wait_for(HEAD, 5000)
        wait_until(lambda: "/1.0 CPU" in head.run("ray", "status", check=False).stdout, 300)
        yield submitter, head, worker


def test_a_sweep_crosses_three_hosts_and_survives_a_cut_link(tower):
    with three_hosts() as (submitter, head, worker):
        work, stage = submitter.files / "work", worker.files / "work"
        tower.to_csv(work / "XX-Sim.csv", index=False)
        (work / "space.yaml").write_text(SPACE)
        study = STUDY | {"target": "NEE", "params": {"puppet": {"stage": str(worker.home / "work")}}}
        (work / "mine.yaml").write_text(json.dumps(study))
        (work / "cluster.json").write_text(json.dumps({"address": f"http://{HEAD}:8265"}))

        def submit(name):
            given = f"study=mine.yaml data=XX-Sim.csv model=puppet space=space.yaml trials={TRIALS} name={name} out={name}"
            options = ["-e", "sweep", "--backend", "ray", "--backend-config", "cluster.json"]
            options += [word for each in given.split() for word in ("-P", each)]
            return submitter.start(
                sys.executable, "-m", "mlflow", "run", ROOT, *options, MLFLOW_TRACKING_URI=TRACKING
            )

        def fits():
            return sorted(stage.glob("fit-*"))

        assert submit("whole").wait(600) == 0
        whole = [path.read_text() for path in fits()]
        (stage / f"hold-{len(whole) + 3}").touch()
        job = submit("cut")
        wait_until(lambda: job.poll() is not None or len(fits()) > len(whole) + 3, 600)
        head.run("ip", "link", "set", "back", "down")
        next(stage.glob("hold-*")).unlink()  # the fourth trial goes on, and its reports reach no one
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(8)
        assert len(fits()) == len(whole) + 4
        head.run("ip", "link", "set", "back", "up")
        assert job.wait(600) == 0

        assert [path.read_text() for path in fits()] == 2 * whole
        pd.testing.assert_frame_equal(*(pd.read_csv(work / name / "trials.csv") for name in ("whole", "cut")))
        runs = json.loads(submitter.run(sys.executable, "-c", RUNS).stdout)["runs"]
        tags = [{tag["key"]: tag["value"] for tag in run["data"]["tags"]} for run in runs]
        trials = [each for each in tags if "fluxml.trial" in each]
        assert sorted(int(each["fluxml.trial"]) for each in trials) == sorted(2 * [*range(TRIALS)])
        assert {each["fluxml.node"].partition("/")[0] for each in trials} == {"worker"}
        assert {run["info"]["status"] for run in runs} == {"FINISHED"}
