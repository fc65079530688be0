"""One sweep over several models."""

import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from optuna.storages import InMemoryStorage

import fluxml
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.finalists import winner
from fluxml.execution import Executor
from fluxml.studies.command import Context
from fluxml.studies.loading import load_study
from fluxml.studies.searching import search_and_compare
from fluxml.studies.sweep_setup import searched
from fluxml.tuning.portfolio import Portfolio
from fluxml.tuning.search import Search
from fluxml.tuning.space import SearchSpace
from tests.execution.stage import SPACE, STUDY, held_sweep, puppet, trial_runs  # noqa: F401

pytestmark = pytest.mark.usefixtures("puppet")
SPACES = f"puppet:\n  {SPACE}"


def both(data, **options):
    return held_sweep(data, SPACES, **{"model": "puppet,ridge,elm"} | options)


def test_models_start_from_their_defaults_resume_and_end_in_a_blend(tower_file):
    with both(tower_file) as sweep:
        list(sweep.trials.run(Executor(), 4, None, True))
        cut_short = sweep.trials.search.propose(["puppet"]).point
    with both(tower_file, trials=9, model="elm, ridge,puppet") as sweep:
        finished = sweep.run(out="out")
    trials = pd.read_csv("out/trials.csv")
    assert trials["number"].tolist() == list(range(9))
    assert trials["model"][:3].tolist() == ["ridge", "elm", "puppet"]
    assert (trials["alpha"][0], trials["offset"][2]) == (1, 1) and np.isnan(trials["hidden"][1])
    assert trials["offset"][4] == pytest.approx(cut_short["offset"])
    assert [run.data.params["model"] for run in trial_runs()] == trials["model"].tolist()
    results = finished.results.results
    for model, value in trials.groupby("model")["value"].min().items():
        assert results.validation_losses[model] == pytest.approx(value)
    assert len(results.scored["blend"].fit.weights) > 1
    for share, expected in [(1.04, "blend"), (1.06, None)]:
        ranked = SimpleNamespace(validation_losses=pd.Series({"elm": 1.0, "blend": share}), leader=str)
        assert winner(SimpleNamespace(defaults=["elm", "ridge"]), ranked) == expected
    assert results.best == (winner(SimpleNamespace(defaults=["elm", "ridge"]), results) or results.ranking[0])
    with (
        pytest.raises(InputError, match="the list of models has changed"),
        both(tower_file, model="puppet,ridge"),
    ):
        pass


def test_a_timeout_is_the_whole_budget_of_all_runs(tower_file):
    with both(tower_file, timeout=1) as sweep:
        done = len(list(sweep.trials.run(Executor(), 3, None, True)))
        sweep.trials.search.remember("seconds", 1)
        assert len(search_and_compare(sweep, Context(Executor())).trials) == done
    with both(tower_file, timeout=1.5) as sweep:
        started = time.monotonic()
        assert len(search_and_compare(sweep, Context(Executor())).trials) > done
        assert 1.5 <= sweep.trials.search.recalled("seconds") < 1 + time.monotonic() - started


def shares(**models):
    """The trials of each model, which is given as its seconds a trial and its loss in its nth trial."""
    storage, space = InMemoryStorage(), SearchSpace.parse({"x": {"type": "float", "low": 0, "high": 1}})
    sweep = Portfolio(
        {k: Search(storage, k, space, {}, "random", 0, k, {"x": 0.5}) for k in models}, timed=True
    )
    trials = Counter()
    for _ in range(80):
        proposal = sweep.propose(sweep.open())
        seconds, loss = models[proposal.search.model]
        sweep.finish(proposal, "COMPLETE", loss(trials[proposal.search.model]), {"seconds": seconds})
        trials[proposal.search.model] += 1
    return trials


def test_the_budget_follows_gain_and_cost():
    flat = 1, lambda n: 1.0
    trials = shares(flat=flat, costly=(10, lambda n: 1.0), poor=(1, lambda n: 2.0))
    assert trials["flat"] > 3 * trials["costly"] > 3 * trials["poor"]
    trials = shares(flat=flat, gaining=(1, lambda n: 1.02 * 0.995**n))
    assert trials["gaining"] > 3 * trials["flat"]


def test_no_fold_of_a_trial_touches_the_test_rows_and_the_seed_settles_the_sweep(tower):
    def trials(frame, folds):
        keys = {"model": ["ridge", "elm"], "trials": 5, "folds": folds, "track": False, "analyses": {}}
        return fluxml.sweep("nee", frame, **keys, **STUDY).trials

    before = trials(tower, 3)
    assert before["value"][0] != trials(tower, 1)["value"][0]
    tower.loc[len(tower) - 200 :, "FC"] += 50
    pd.testing.assert_frame_equal(trials(tower, 3), before)
    assert not [path for path in Path().iterdir() if path.name != "package"]


def test_earlier_folds_train_on_their_past_alone(tower_file):
    with both(tower_file, folds=3) as sweep:
        rows, folds = sweep.trials.setup.target_rows, [each.ravel() for each in sweep.trials.turns[1].folds]
    assert len(folds) == 2 and not ((folds[0] == Role.VALIDATION) & (folds[1] == Role.VALIDATION)).any()
    for roles in folds:
        assert (rows["role"][roles > 0] == Role.TRAIN).all()
        assert rows["time"][roles == Role.TRAIN].max() < rows["time"][roles == Role.VALIDATION].min()


def test_all_means_the_studys_models_that_have_a_space():
    study, spaces = searched(load_study("river"), "all", None)
    assert set(study.models) - set(spaces) >= {"persistence", "blend"} and "b_cm_c3d" in spaces


def test_a_space_for_several_models_has_a_block_for_each(tower_file):
    with (
        pytest.raises(InputError, match="a block under each model's name"),
        held_sweep(tower_file, model="puppet,ridge"),
    ):
        pass
