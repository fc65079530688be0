"""The private Ray that --workers starts, and the requests that need no Ray to be judged."""

import re
import shutil
import signal
from pathlib import Path

import aiohttp.web  # noqa: F401 (Ray imports it when it starts, and it adds a filter for its own warning)
import psutil
import pytest
import ray
import torch

from fluxml.errors import InputError
from fluxml.execution import open_executor
from fluxml.execution.placement import Node, Request
from tests.callers_state import process_state
from tests.execution.stage import alive, all_runs, driver, fits, sweep_command, with_puppet
from tests.support import fluxml, lacking, wait_until

RUN = [
    *("run", "nee", "--models", "tcn,ann,elm,boosting", "--threads", "1", "--set", "inputs=[LE, H]"),
    *("--set", "repeats=2", "--set", "analyses={}", "--set", "params.boosting.trees=20"),
    *("--set", "params.tcn={blocks: 2, channels: 8, epochs: 2}", "--set", "params.ann.epochs=2"),
]


def test_ray_gives_the_same_scores_and_stays_on_loopback(tower_file, tmp_path):
    if not shutil.which("strace"):
        lacking("strace is not installed")
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-o",
        "trace",
        "-e",
        "trace=bind,connect,sendto,sendmmsg",
        "-e",
        "signal=none",
    ]
    (home := tmp_path / "home").mkdir()
    arguments = ["-m", "fluxml", *RUN, "--data", tower_file]
    with driver([*arguments, "--workers", 2, "--out", "ray"], trace, HOME=str(home)) as process:
        assert process.wait(600) == 0  # strace ends only when every process has
    fluxml(*arguments[2:], "--out", "here")
    for name in ("scores.csv", "predictions.csv"):
        assert Path("ray", name).read_bytes() == Path("here", name).read_bytes()
    addresses = re.findall(r'(\w+)\(\d+, .*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', Path("trace").read_text())
    assert {"bind", "connect"} <= {call for call, _ in addresses}
    assert {each for each in addresses if each[1] not in ("127.0.0.1", "::1", "::ffff:127.0.0.1")} == set()
    assert not (home / ".ray").exists()


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_no_process_outlives_the_driver(tower_file, puppet, sent):
    Path("hold-2").touch()
    with driver(sweep_command(tower_file, "--workers", 1), **with_puppet(puppet)) as process:
        worker = fits(3)[-1]
        family = psutil.Process(process.pid).children(recursive=True)
        assert worker in [each.pid for each in family]
        process.send_signal(sent)
        process.wait(120)
    wait_until(lambda: not alive(family), 240)  # Ray's agents first try for a minute to report the death
    if sent == signal.SIGTERM:
        assert sorted(run.info.status for run in all_runs()) == ["FINISHED", "FINISHED", "KILLED"]


def test_a_ray_that_starts_at_the_second_try_leaves_no_process_and_no_setting_behind(monkeypatch):
    get_node, abandoned = ray._private.services.get_node, []
    others = psutil.Process().children()

    def too_late_at_first(*arguments):
        if abandoned:
            return get_node(*arguments)
        abandoned.extend(child for child in psutil.Process().children() if child not in others)
        raise Exception("The current node timed out during startup.")

    monkeypatch.setattr(ray._private.services, "get_node", too_late_at_first)
    before = process_state()
    with open_executor(workers=1, device="cpu") as executor:
        assert abandoned and not alive(abandoned)
        assert list(executor.map(pow, 2, [3])) == [(0, 8)]
    assert process_state() == before


@pytest.mark.parametrize(
    ("asked", "settled"),
    [
        ((None, None, "auto", 1), (12, 0.25)),
        ((5, None, "auto", 1), (5, 0.5)),
        ((7, None, "auto", 1), (7, 0.3333)),
        ((None, None, "cpu", 2), (6, 0)),
        ((None, 0.4, "auto", 1), (6, 0.4)),
        ((None, 2, "auto", 1), (1, 2)),
    ],
)
def test_workers_fill_the_nodes_without_spanning_them(asked, settled):
    request = Request(*asked).settled([Node(1, 0), Node(8, 2), Node(4, 1)])
    assert (request.workers, request.gpus) == settled


def test_the_cpus_beside_a_gpu_get_workers_of_their_own():
    request = Request(None, None, "auto", 1).settled([Node(64, 1)])
    assert (request.workers, request.gpus, request.spare) == (4, 0.25, 60)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"workers": 2, "gpus_per_trial": 0.5}, r"0 fit: the 1 node\(s\) have 2 CPU\(s\) and 0 GPU"),
        ({"device": "cuda"}, "torch finds no GPU"),
        ({"device": "gpu"}, "no device called 'gpu'"),
        ({"gpus_per_trial": 1.5}, "a whole number, or a share"),
    ],
)
def test_a_request_that_this_machine_cannot_meet_is_refused(asked, message):
    with pytest.raises(InputError, match=message), open_executor(**asked):
        pass
