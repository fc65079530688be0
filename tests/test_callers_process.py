"""A call from Python leaves the caller's process as it was, also when several threads call at once."""

import logging
import os
import random
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import matplotlib
import numpy as np
import pandas as pd
import pytest
import threadpoolctl
import torch

import fluxml
from fluxml.evolution import optimiser
from fluxml.evolution.search import Space
from fluxml.execution import Executor, open_executor
from fluxml.models import devices
from fluxml.models.threads import thread_limit, tree_threads
from fluxml.report.style import styled
from tests.callers_state import process_state
from tests.support import python
from tests.tower.towers import SMALL

SEARCH = {"population": 8, "generations": 2, "hidden": 4}
PARAMS = {
    "tcn": {"blocks": 2, "channels": 4, "epochs": 1},
    "lstm": {"hidden": 8, "window": 8, "epochs": 1},
    "ga_bp": SEARCH | {"inner_epochs": 2, "epochs": 1},
    "mea_elm": SEARCH | {"rounds": 1},
    "boosting": {"trees": 5},
}
STUDY = {"inputs": ["LE", "H"], "history": 8, "repeats": 2, "analyses": {}, "baselines": ["ridge"]}


def run(data, *models, **keys):
    params = {name: PARAMS[name] for name in models}
    return fluxml.run("nee", data, track=False, models=list(models), params=params, **STUDY, **keys)


def at_once(*calls):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(len(calls)) as pool:
            return [future.result() for future in [pool.submit(call) for call in calls]]
    finally:
        sys.setswitchinterval(interval)


def overlapping(around, inside):
    """Two threads call `around(body)`, and the first to enter is the first to leave, if it lets the second in."""
    entered = [threading.Event(), threading.Event()]
    first_left = threading.Event()

    def first():
        around(lambda: (entered[0].set(), entered[1].wait(0.5)))
        first_left.set()

    def second():
        entered[0].wait()
        return around(lambda: (entered[1].set(), first_left.wait(), inside())[-1])

    return at_once(first, second)[1]


@pytest.fixture
def three_threads():
    """The caller has chosen thread counts that are not fluxml's."""
    before = torch.get_num_threads()
    with threadpoolctl.threadpool_limits(3):
        torch.set_num_threads(3)
        yield
    torch.set_num_threads(before)


def test_four_threads_get_the_scores_that_each_gets_alone(tower, three_threads):
    def predictions(*models):
        return run(tower[: 30 * 48], *models).predictions

    def filled():
        keys = {"ustar": 0.25, "params": SMALL, "learners": ["pretrained", "weather_ann"]}
        return fluxml.fill_gaps(tower[: 14 * 48], track=False, **keys).filled

    studies = [("tcn", "boosting"), ("lstm", "tcn"), ("ga_bp", "mea_elm")]
    calls = [*(partial(predictions, *models) for models in studies), filled]
    alone = [call() for call in calls]
    before = process_state()
    for together, expected in zip(at_once(*calls), alone, strict=True):
        pd.testing.assert_frame_equal(together, expected, check_exact=True)
    assert process_state() == before


@pytest.mark.parametrize("selection", ["roulette", "rank", "tournament"])
def test_the_genetic_algorithm_does_not_depend_on_the_global_generator(selection, monkeypatch):
    def search():
        genetic = optimiser("ga", {"selection": selection, "population": 10, "generations": 3})
        return genetic.minimise(lambda genes: np.square(genes).sum(axis=1), Space.within(1, 4), 0).curves

    alone = search()
    monkeypatch.setattr(random, "seed", lambda seed: None)  # as if another thread had drawn since
    assert search() == alone


def test_threads_that_draw_at_once_get_the_style_and_leave_none_of_it():
    with matplotlib.rc_context({"font.size": 31}):
        assert overlapping(styled, lambda: matplotlib.rcParams["font.size"]) == 8
        assert matplotlib.rcParams["font.size"] == 31


def test_a_thread_keeps_its_limit_when_another_ends(three_threads):
    def limited(body):
        with thread_limit(1), warnings.catch_warnings(action="ignore"):
            return body()

    def counts():
        pools = threadpoolctl.threadpool_info()
        return {tree_threads(), torch.get_num_threads(), *(pool["num_threads"] for pool in pools)}

    before = process_state()
    assert overlapping(limited, counts) == {1}
    assert process_state() == before


def test_a_sweep_with_its_figure_and_its_files_changes_nothing(tower, three_threads, caplog, monkeypatch):
    def sweep():
        keys = STUDY | {"params": {"boosting": PARAMS["boosting"]}}
        return fluxml.sweep("nee", tower[: 30 * 48], model="ridge", trials=2, track=False, **keys)

    sweep()  # the libraries make settings of their own when they are imported
    caplog.set_level(logging.INFO, "optuna")
    monkeypatch.setattr(logging.getLogger("optuna"), "propagate", True)
    before = process_state()
    result = sweep()
    result.plot()
    result.save("saved")
    assert process_state() == before
    assert not [record for record in caplog.records if record.name.startswith("optuna")]


@pytest.fixture
def gpu(monkeypatch):
    """torch reports a GPU, as it does for good once it has used one. Nothing can run on it."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_has_kernels", lambda: True)


def auto(*arguments):
    return devices.resolve_device("auto").type


def test_the_device_cpu_leaves_the_environment_alone(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    with open_executor(device="cpu"):
        pass
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "1"


def test_the_device_cpu_holds_for_the_work_and_the_caller_keeps_its_gpu(gpu, tower, monkeypatch):
    def nested(*arguments):
        return dict(Executor().map(auto, None, [0]))[0]

    with open_executor(device="cpu") as executor:
        assert auto() == "cpu"
        assert at_once(auto, lambda: dict(executor.map(nested, None, [0]))) == ["cuda", {0: "cpu"}]
    assert auto() == "cuda"
    seeded = []
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seeded.append)
    assert len(run(tower[: 30 * 48], "tcn", executor=Executor(device="cpu")).predictions)
    assert auto() == "cuda" and not seeded


def test_a_command_hides_the_gpus_from_models_that_look_for_themselves():
    script = (
        "import os; from fluxml.system.process import tune_process; from fluxml.execution import Executor;"
        "tune_process(); Executor(device='cpu'); print(repr(os.environ['CUDA_VISIBLE_DEVICES']))"
    )
    assert python("-c", script, CUDA_VISIBLE_DEVICES="1").stdout.strip() == "''"
