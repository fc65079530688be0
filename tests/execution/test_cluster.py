"""A real cluster of three nodes on this machine, with logical GPUs. The last test kills one of them."""

import os
import signal
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import ray

from fluxml.errors import InputError
from fluxml.execution import open_executor
from fluxml.execution.executor import WorkerLost
from fluxml.execution.supply import Listed
from fluxml.pipeline.trial import Trial
from tests.execution.stage import (
    alive,
    all_runs,
    assert_each_trial_once,
    driver,
    fits,
    held_sweep,
    kill_tree,
    ray_cluster,
    staged_here,
    sweep_command,
    trial_runs,
    with_puppet,
)
from tests.support import free_port, wait_until


@pytest.fixture(scope="module")
def nodes():
    with ray_cluster((1, 0), (2, 1), (2, 1)) as cluster:
        yield cluster


@pytest.fixture
def cluster(nodes, monkeypatch):
    for name, value in nodes.client.items():
        monkeypatch.setenv(name, value)
    return nodes


def in_background(function):
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


def test_what_the_cluster_cannot_give_is_refused_with_the_numbers(cluster, monkeypatch):
    def refused(message, address=cluster.address, **request):
        with pytest.raises(InputError, match=message), open_executor(address=address, **request):
            pass

    refused(r"2 GPU\(s\) each were asked for, but 0 fit: the 3 node", gpus_per_trial=2, device="cpu")
    refused(r"5 worker\(s\) .* 0.5 GPU\(s\) each were asked for, but 4 fit", workers=5, gpus_per_trial=0.5)
    refused("No Ray cluster answers", f"127.0.0.1:{free_port()}")
    refused("takes HOST:PORT", cluster.dashboard)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    refused("wants its token")


def test_gpus_are_used_by_themselves_and_refused_without_cuda(cluster):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("the workers have CUDA")
    message = r"gets 0.25 GPU\(s\), but the worker that holds 0.25 of GPU 0 on .* finds 0 CUDA devices"
    with pytest.raises(InputError, match=message), open_executor(address=cluster.address):
        pass


def test_workers_get_the_settings_of_the_evolutionary_searches(cluster):
    def population(shared, name):
        from fluxml.evolution import optimiser

        return optimiser(name).population

    with open_executor(1, cluster.address, device="cpu") as executor:
        assert list(executor.map(population, None, ["ga"])) == [(0, population(None, "ga"))]


def test_whole_gpus_and_the_jobs_that_fail_on_them(cluster):
    def meet(folder, job, monitor):
        """Both workers must hold a job before either goes on."""
        import time

        (folder / f"job{job}").touch()
        while len(list(folder.glob("job*"))) < 2:
            time.sleep(0.05)
        return os.getpid()

    def risky(shared, job):
        if job == "die":
            os._exit(1)
        raise InputError(f"{shared} {job}")

    with open_executor(address=cluster.address, gpus_per_trial=1, device="cpu") as executor:
        ends = list(executor.stream(meet, Path.cwd(), Listed(range(8)), None))
        assert sorted(end.number for end in ends) == list(range(8))
        assert {end.place.gpu for end in ends} == {"1 of GPU 0"}
        assert len({end.place.node for end in ends}) == len({end.result for end in ends}) == 2
        with pytest.raises(InputError, match="bad input"):
            list(executor.map(risky, "bad", ["input"]))
        with pytest.raises(WorkerLost, match="3 workers died"):
            list(executor.map(risky, None, ["die"]))


def test_networks_get_the_gpus_and_trees_the_other_cpus_and_a_broken_worker_is_replaced(cluster):
    def meet(shared, trial, monitor):
        """No job ends before a network and a tree run at once. The first network then breaks its GPU."""
        import time

        import torch

        (shared.folder / f"{trial.model}.met").touch()
        while len(list(shared.folder.glob("*.met"))) < 2:
            time.sleep(0.05)
        if trial.model == "tcn" and not (shared.folder / "broken").exists():
            (shared.folder / "broken").write_text(str(os.getpid()))
            torch.cuda.empty_cache = lambda: torch.zeros(1) @ torch.zeros(2)
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        return os.getpid()

    shared = SimpleNamespace(task="estimate", folder=Path.cwd())
    jobs = [Trial(model, (), (0,)) for model in ("boosting", "tcn")]
    with open_executor(address=cluster.address, gpus_per_trial=1, device="cpu") as executor:
        ends = {
            jobs[end.number].model: end for end in executor.stream(meet, shared, Listed(jobs, shared), None)
        }
    assert (ends["tcn"].place.gpu, ends["boosting"].place.gpu) == ("1 of GPU 0", "")
    assert ends["tcn"].failure is None and ends["tcn"].result != int(Path("broken").read_text())


def test_an_autoscaler_is_asked_for_the_gpus_that_it_may_start(cluster, monkeypatch):
    monkeypatch.setenv("FLUXML_AUTOSCALE", "2x8cpu+4gpu")
    with open_executor(address=cluster.address, gpus_per_trial=4, device="cpu") as executor:
        assert (executor.request.workers, executor.request.spare) == (2, 15)
        wait_until(
            lambda: "PENDING_CREATION" in {actor["State"] for actor in ray._private.state.actors().values()}
        )


def test_a_sweep_on_shared_gpus_survives_its_driver_a_worker_and_a_node(cluster, puppet, tower_file):
    request = {"address": cluster.address, "gpus_per_trial": 0.5, "device": "cpu"}
    Path("hold-3").touch()
    options = [f"--{key}={value}" for key, value in request.items()]
    with driver(
        sweep_command(tower_file, "--trials", 14, "--workers", 2, *options), **with_puppet(puppet)
    ) as first:
        workers = [psutil.Process(pid) for pid in set(fits(5))]
        first.kill()
        first.wait()
    wait_until(lambda: not alive(workers))
    wait_until(lambda: "RUNNING" not in {run.info.status for run in all_runs()})
    logged = {run.info.run_id for run in trial_runs()}
    offsets = {path.read_text() for path in Path().glob("fit-*")}
    for path in Path().glob("fit-*"):
        path.unlink()
    Path("hold-3").rename("hold-0")

    def break_things():
        pids = fits(4)
        os.kill(pids[0], signal.SIGKILL)
        fits(5)
        kill_tree(cluster.raylets[2])
        Path("hold-0").unlink()

    breaker = in_background(break_things)
    with (
        held_sweep(tower_file, settings=staged_here(), trials=14) as sweep,
        open_executor(**request) as executor,
    ):
        finished = sweep.run(executor)
        assert_each_trial_once(sweep, finished, 14)
    assert not breaker.is_alive() and logged and logged < {run.info.run_id for run in trial_runs()}
    runs = trial_runs()
    assert offsets <= {run.data.params["offset"] for run in runs}
    again, closing = 1 + 2, 2 * 2  # the trials that lost a worker and a node; two candidates' fit and refit
    assert len(fits(1)) == 14 - len(logged) + again + closing
    assert {(run.data.tags["fluxml.gpu"], run.data.tags["fluxml.device"]) for run in runs} == {
        ("0.5 of GPU 0", "cpu")
    }
    assert Counter(run.info.status for run in all_runs())["KILLED"] == 1
