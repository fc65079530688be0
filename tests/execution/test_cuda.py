import json
from pathlib import Path

import pandas as pd
import pytest
import torch

from tests.execution.stage import all_runs, trial_runs
from tests.support import fluxml

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

SMALL = ["--set", "inputs=[LE, H]", "--set", "repeats=1", "--set", "analyses={}", "--out", "out"]


def devices():
    return {run.data.tags.get("fluxml.device") for run in all_runs()} - {None}


@pytest.mark.parametrize("model", ["tcn", "lstm", "ann"])
def test_a_model_trained_on_a_gpu_predicts_the_same_on_a_cpu(tower_file, model):
    fluxml("run", "nee", "--data", tower_file, "--models", model, "--device", "cuda", *SMALL)
    assert devices() == {"cuda"}
    uri = json.loads(Path("out/summary.json").read_text())["model_uri"]
    fluxml("predict", uri, tower_file, "--out", "cpu.csv", CUDA_VISIBLE_DEVICES="")
    both = pd.read_csv("out/predictions.csv").merge(pd.read_csv("cpu.csv"), on="time")
    assert len(both) and both["predicted_x"].to_numpy() == pytest.approx(both["predicted_y"], abs=0.05)


def test_two_trials_share_a_gpu(tower_file):
    sweep = ["sweep", "nee", "--model", "ann", "--trials", 6, "--workers", 2, "--gpus-per-trial", 0.5]
    fluxml(*sweep, "--data", tower_file, *SMALL)
    tags = [run.data.tags for run in trial_runs()]
    assert {(each["fluxml.device"], each["fluxml.gpu"][:10]) for each in tags} == {("cuda", "0.5 of GPU")}


@pytest.mark.parametrize("where", [[], ["--workers", 1]])
def test_the_device_cpu_keeps_off_the_gpu(tower_file, where):
    fluxml("run", "nee", "--data", tower_file, "--models", "ann", "--device", "cpu", *where, *SMALL)
    assert devices() == {"cpu"}
