"""Every model that takes a device, on CUDA. Without a GPU, a stand-in enforces CUDA's rules on CPU arithmetic.

This file needs neither mlflow nor ray.
"""

import runpy
from functools import cache

import numpy as np
import pytest
import torch

from fluxml.models import devices, registry
from fluxml.models.base import Examples
from fluxml.models.estimate import lstm
from fluxml.models.nn.populations import Elms
from fluxml.models.storage import load_model, save_model
from tests.models.test_contract import CASES, samples, small
from tests.support import real_file

ON_DEVICE = {key: case for key, case in CASES.items() if hasattr(registry(case[0])[case[1]], "device")}
ON_DEVICE |= {
    "estimate-bp-search": ("estimate", "bp", {"hidden": "search"}),
    "estimate-tcn-evolved": ("estimate", "tcn", {"evolve": "random", "evaluations": 8}),
}


@cache
def stand_in():
    return runpy.run_path(real_file("../tools/pretend_cuda.py"))["pretend_cuda"]


@pytest.fixture
def cuda(monkeypatch):
    """The operations that have run on the stand-in; None on a real GPU."""
    monkeypatch.setattr(devices, "_has_kernels", devices._has_kernels.__wrapped__)
    monkeypatch.setattr("fluxml.models.estimate.bp.STEPS", 2)
    if torch.cuda.is_available():
        yield None
    else:
        with stand_in()() as operations:
            yield operations


def fitted_repeats(case):
    """Two repeats, fitted and refitted, and rows to predict."""
    x, y, *_ = samples(case[0])
    models = [small(*case).set_params(random_state=seed, device="cuda") for seed in (0, 1)]
    for model in models:
        model.set_params(**{k: 1 for k in ("epochs", "generations") if k in model.get_params()})
    kind, view = type(models[0]), models[0].view
    kind.fit_repeats(models, Examples(view(x[:48]), y[:48]), Examples(view(x[48:64]), y[48:64]), None)
    kind.refit_repeats(models, Examples(view(x[:48]), y[:48]))
    return models, view(x[64:80])


@pytest.mark.parametrize("case", ON_DEVICE.values(), ids=ON_DEVICE)
def test_a_model_trains_on_cuda_and_predicts_the_same_on_a_cpu(case, cuda, tmp_path):
    (first, second), x = fitted_repeats(case)
    assert cuda is None or sum(cuda.values()) > 20
    there = second.predict(x)
    save_model(second, tmp_path / "model")
    here = load_model(type(second), tmp_path / "model").set_params(device="cpu").predict(x)
    assert np.isfinite(there).all() and not np.array_equal(there, first.predict(x))
    assert here == pytest.approx(there, rel=1e-2, abs=1e-2)


def test_on_cuda_repeats_of_an_lstm_use_torchs_own_layer(cuda, monkeypatch):
    monkeypatch.setattr(lstm, "stacked_lstm", lambda *_: pytest.fail("the steps were taken one by one"))
    models, _ = fitted_repeats(CASES["estimate-lstm"])
    assert [model.best_epoch_ for model in models] == [1, 1]


def test_the_elms_search_takes_memory_in_proportion_to_its_population(cuda):
    rng = np.random.default_rng(0)
    fitness = Elms(rng.normal(size=(200, 3)), rng.normal(size=200), torch.device("cuda"), 10, "sigmoid", 1e-6)
    few, many = (rng.uniform(-1, 1, (count, 40)) for count in (2, 20))
    errors = fitness(few)
    assert len(fitness.design) == 2
    assert fitness(np.vstack([few, many]))[:2] == pytest.approx(errors) and len(fitness.design) == 22
