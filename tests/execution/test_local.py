"""The cores and the device of one machine."""

import os
import signal
import sys
import threading
import time
from collections import UserList
from contextlib import closing
from pathlib import Path

import lightgbm
import numpy as np
import psutil
import pytest
import torch

from fluxml.errors import InputError
from fluxml.execution import Executor, local
from fluxml.execution.executor import Done, Place, WorkerLost
from fluxml.execution.supply import Listed
from fluxml.models import devices
from fluxml.models.estimate.boosting import Boosting
from fluxml.models.threads import thread_limit
from tests.execution.stage import alive, driver, fits, with_puppet
from tests.support import wait_until


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(local.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(local, "HEAD_START", 0)
    with closing(local.LocalExecutor()) as executor:
        yield executor


def test_jobs_run_side_by_side_on_one_thread_and_outlive_a_helper(two_cores):
    def meet(shared, job):
        folder, driver = shared
        (folder / f"{os.getpid()}.met").touch()
        while len(list(folder.glob("*.met"))) < 2:
            time.sleep(0.05)
        if os.getpid() != driver and job == "kill":
            os._exit(1)
        return os.getpid(), torch.get_num_threads()

    shared = Path.cwd(), os.getpid()
    ends = dict(two_cores.map(meet, shared, ["a", "b"]))
    assert len({pid for pid, _ in ends.values()}) == 2 and {threads for _, threads in ends.values()} == {1}
    next(Path().glob(f"{max(pid for pid, _ in ends.values() if pid != os.getpid())}.met")).unlink()
    assert {pid for _, (pid, _) in two_cores.map(meet, shared, ["kill", "kill"])} == {os.getpid()}


def test_an_executor_that_writes_only_stream_has_map_and_outcomes():
    class Elsewhere(Executor):
        def stream(self, work, shared, supply, watch=None):
            place = Place("elsewhere", "cpu")
            yield Done(1, place, 0, work(shared, supply.jobs[1], None))
            yield Done(0, place, 0, failure=lost)

    lost = WorkerLost("gone")
    assert list(Elsewhere().outcomes(pow, 2, [3, 4])) == [(1, 16), (0, lost)]
    with pytest.raises(WorkerLost, match="gone"):
        list(Elsewhere().map(pow, 2, [3, 4]))


def test_watched_jobs_follow_one_another_in_this_process(two_cores, monkeypatch):
    def work(shared, job, monitor):
        time.sleep(0.05)
        monitor(1, job)
        return os.getpid()

    started = []
    monkeypatch.setattr(local, "_new_helper", lambda: started.append("helper"))
    ends = list(two_cores.stream(work, None, Listed([0, 1, 2]), lambda number, share, loss: loss != 1))
    assert [(end.number, end.result) for end in ends] == [(0, os.getpid()), (1, None), (2, os.getpid())]
    assert not started


def test_a_job_that_cannot_be_read_for_a_helper_ends_the_work(two_cores):
    class Jobs(UserList):
        def __getitem__(self, number):
            if threading.current_thread() is not threading.main_thread():
                Path("asked").touch()
                raise OSError("unreadable")
            return number

    with pytest.raises(OSError, match="unreadable"):
        list(two_cores.map(lambda *_: wait_until(Path("asked").exists), None, Jobs(range(2))))


def test_a_trial_gets_one_thread_however_many_the_process_has():
    with thread_limit(2):
        assert list(Executor().map(lambda *_: torch.get_num_threads(), None, [0])) == [(0, 1)]
        assert torch.get_num_threads() == 2


def test_helpers_end_with_a_killed_driver(tower_file, puppet):
    Path("hold-0").touch()
    keys = ["inputs=[LE]", f"params.puppet.stage={Path.cwd()}", "variants.puppet.offset=[0, 1]"]
    command = [
        "-m",
        "fluxml",
        "run",
        "nee",
        "--data",
        tower_file,
        "--models=puppet",
        *(f"--set={k}" for k in keys),
    ]
    with driver(command, LOKY_MAX_CPU_COUNT="2", **with_puppet(puppet)) as process:
        assert len(set(fits(2))) == 2
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not alive(family))


def test_on_macos_trees_never_start_threads_beside_torchs(monkeypatch):
    asked, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm,
        "train",
        lambda params, *a, **k: asked.append(params["num_threads"]) or train(params, *a, **k),
    )
    for platform in ("linux", "darwin"):
        with monkeypatch.context() as patch, thread_limit(2):
            patch.setattr(sys, "platform", platform)
            Boosting(trees=1).fit(np.arange(50.0)[:, None], np.arange(50.0))
    assert asked == [2, 1]


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch):
    def no_kernel(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    monkeypatch.setattr(devices, "_has_kernels", devices._has_kernels.__wrapped__)
    assert devices.resolve_device("auto").type == "cpu"
    with pytest.raises(InputError, match="no kernels for this GPU"):
        devices.resolve_device("cuda")


def test_a_served_model_can_be_kept_off_the_gpu(monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    assert devices.resolve_device("auto").type == "cuda"
    monkeypatch.setenv("FLUXML_DEVICE", "cpu")
    assert devices.resolve_device("auto").type == "cpu"


def test_a_gpu_that_has_failed_in_this_process_ends_the_command_with_the_remedy(monkeypatch):
    def fatal(*arguments):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(torch.cuda, "empty_cache", fatal)
    with pytest.raises(WorkerLost, match=r"illegal memory access.*resumes"):
        list(Executor().outcomes(fatal, None, [0, 1]))


def test_a_helper_that_grows_keeps_the_shared_data(two_cores):
    def grow(shared, job):
        folder, driver = shared
        if os.getpid() == driver:
            wait_until(lambda: len(list(folder.glob("*.grown"))) == 2)
        else:
            vars(sys.modules["__main__"])[f"kept{job}"] = np.ones(45_000_000)
            time.sleep(1.1)  # loky looks once a second
            (folder / f"{job}.grown").touch()
        return os.getpid()

    assert len(set(dict(two_cores.map(grow, (Path.cwd(), os.getpid()), range(3))).values())) == 2
