"""Evolved heads and their controls, in studies of other models."""

import pytest

from fluxml.analyses.evolution import Evolution
from fluxml.data.simulated import river
from fluxml.evaluation.fitting import silent
from fluxml.execution.executor import Executor
from tests.evaluation.fitted import results_of
from tests.support import SMALL_NEE

RIVER = {"horizon": 2, "history": 6, "target": "flow", "repeats": 1}


def check_evidence(results):
    (section,) = Evolution().run(results, Executor(1), silent)
    evolved, drawn, plain = section.tables[0].frame["evaluations"]
    assert evolved == drawn > plain == 0
    best = {name.split(".")[1]: curve[-1] for name, curve in section.curves.items() if "best" in name}
    assert best["evolution"] < best["random"]


@pytest.mark.parametrize("model", ["tcn", "lstm"])
def test_the_head_of_a_sequence_model(tower, model):
    settings = SMALL_NEE | {"models": [model], "repeats": 1, f"params.{model}": {"evolve": "ga", "epochs": 1}}
    check_evidence(results_of("nee", tower, settings | {"history": 8}))


def test_the_head_of_a_forecaster_with_a_loss_of_its_own():
    settings = {"models": ["b_cm_c3d"], "params.b_cm_c3d": {"evolve": "mea", "epochs": 1, "width": 4}}
    check_evidence(results_of("river", river.simulate(days=300), RIVER | settings))
