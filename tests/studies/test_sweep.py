"""Sweeps in this process, with a model that another package registers."""

import json
import math
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fluxml.errors import InputError
from fluxml.execution import Executor
from fluxml.tracking.model_folder import load_predictor
from fluxml.tracking.store import connect, sweep_folder
from fluxml.tuning.search import MAX_CRASHES
from tests.execution.stage import (  # noqa: F401
    SPACE,
    all_runs,
    assert_each_trial_once,
    fits,
    held_sweep,
    puppet,
    staged_here,
    trial_runs,
)

pytestmark = pytest.mark.usefixtures("puppet")


def search(data, count, seconds=None, **options):
    """Run trials without tracking or publishing them, and return all that the sweep has."""
    with held_sweep(data, **options) as sweep:
        list(sweep.trials.run(Executor(), count, seconds, True))
        return sweep.trials.search.records()


def test_the_winner_is_tested_beside_the_default_and_registered(tower_file):
    with held_sweep(tower_file, SPACE + "\nfault: {choices: [none]}", trials=16) as sweep:
        finished = sweep.run(out="out")
        assert_each_trial_once(sweep, finished, 16)
    trials, summary = pd.read_csv("out/trials.csv"), json.loads(Path("out/summary.json").read_text())
    assert list(trials) == ["number", "state", "value", "model", "offset", "fault"]
    assert set(trials["state"]) == {"COMPLETE", "PRUNED"}
    assert trials["value"].isna().equals(trials["state"] == "PRUNED")
    best = trials.loc[trials["value"].idxmin()]
    assert summary["sweep"]["best_params"]["offset"] == pytest.approx(best["offset"])
    assert (summary["best_model"], summary["model_uri"]) == ("puppet", "models:/nee-XX-Sim/1")
    losses = finished.results.results.validation_losses
    assert set(losses.index) == {"puppet", "puppet/default", "ridge"}
    assert losses["puppet"] == pytest.approx(best["value"]) and losses["puppet"] < losses["puppet/default"]
    assert any(sentence.startswith("Tuning lowers") for sentence in summary["verdict"])
    assert {f"sweep_{name}.png" for name in ("history", "importance", "coordinates")} <= {
        path.name for path in Path("out/figures").iterdir()
    }
    assert not any(key.startswith("test") for run in trial_runs() for key in run.data.metrics)


def test_pruning_cuts_the_poor_trials_short(tower_file):
    records = search(tower_file, 20, sampler="random")
    pruned, complete = ([r for r in records if r.state == state] for state in ("PRUNED", "COMPLETE"))
    assert {len(r.curve) for r in pruned} == {3} and {len(r.curve) for r in complete} == {10}
    assert min(abs(r.point["offset"]) for r in pruned) > min(abs(r.point["offset"]) for r in complete)


def test_curves_in_different_units_are_not_pruned(tower_file):
    records = search(tower_file, 20, space=SPACE + "\nscaling: {choices: [standard, range]}")
    assert {record.state for record in records} == {"COMPLETE"}


def test_the_test_rows_change_no_trial(tower, tower_file):
    before = search(tower_file, 12)
    tower.loc[len(tower) - 200 :, "FC"] += 50
    tower.to_csv(tower_file, index=False)
    after = search(tower_file, 12, name="other")
    assert [(r.point, r.state, r.curve) for r in after] == [(r.point, r.state, r.curve) for r in before]
    assert [r.value for r in after] == pytest.approx([r.value for r in before], nan_ok=True, rel=0, abs=0)


def test_a_grid_is_resumed_to_its_end_and_a_failure_costs_one_trial(tower_file):
    options = {"space": "offset: {choices: [0, 1]}\nfault: {choices: [none, memory, nan]}", "sampler": "grid"}
    search(tower_file, 2, **options)
    records = search(tower_file, 99, **options)
    assert len({tuple(r.point.values()) for r in records}) == len(records) == 6
    errors = {r.point["fault"]: r.facts.get("error", "") for r in records}
    assert "MemoryError" in errors["memory"] and "not finite" in errors["nan"] and not errors["none"]


def test_a_sweep_without_a_completed_trial_gives_the_cause(tower_file):
    with (
        held_sweep(tower_file, SPACE + "\nfault: memory", trials=2) as sweep,
        pytest.raises(InputError, match="MemoryError"),
    ):
        sweep.run()
    assert {run.info.status for run in all_runs()} == {"FAILED"}


def test_no_trial_starts_after_the_time_budget(tower_file):
    assert len(search(tower_file, 10**9, seconds=0.2)) < 1000


@pytest.mark.parametrize("storage", ["", "elsewhere", "sqlite:///state.db", "postgres_database"])
def test_a_sweep_is_resumed_by_one_driver_without_repeating_itself(tower_file, storage, request):
    storage = request.getfixturevalue(storage) if storage == "postgres_database" else storage
    options = {"storage": storage, "sampler": "random"}
    first = search(tower_file, 3, **options)
    with held_sweep(tower_file, **options):
        with pytest.raises(InputError, match="Another process is running this sweep"):
            search(tower_file, 1, **options)
        assert len(search(tower_file, 1, name="other", **options)) == 1
    records = search(tower_file, 2, **options)
    assert records[:3] == first and len({record.point["offset"] for record in records}) == 5
    assert Path("sweeps").exists() == (not storage)


def test_half_a_line_at_the_journals_end_is_dropped(tower_file):
    search(tower_file, 2)
    with Path("sweeps/s.journal").open("a") as journal:
        journal.write('{"op_code":4,"wor')
    search(tower_file, 1)
    assert len(search(tower_file, 0)) == 3


def test_a_changed_basis_is_refused_with_the_reason(tower, tower_file):
    search(tower_file, 1)
    assert len(search(tower_file, 0, settings={"repeats": 5})) == 1
    for change, reason in [
        ({"space": SPACE.replace("high: 2", "high: 3")}, "'offset' in the space has changed"),
        ({"settings": {"objective": "mae"}}, "the key 'objective' has changed"),
        ({"settings": {"params.puppet.scaling": "range"}}, "'params.puppet.scaling' has changed"),
    ]:
        with pytest.raises(InputError, match=reason):
            search(tower_file, 1, **change)
    tower.iloc[:-1].to_csv(tower_file, index=False)
    with pytest.raises(InputError, match="the data's digest has changed"):
        search(tower_file, 1)


def test_without_a_name_the_same_sweep_resumes_and_another_starts_afresh(tower_file):
    counts = [len(search(tower_file, 1, name=None, settings={"seed": seed})) for seed in (0, 0, 1)]
    assert counts == [1, 2, 1]


def test_mlflow_gets_the_trials_that_it_lacks_and_no_others(tower_file):
    with held_sweep(tower_file, trials=1) as sweep:
        sweep.run()
    assert len(search(tower_file, 1)) == 2 and len(trial_runs()) == 1
    with held_sweep(tower_file, trials=3) as sweep:
        assert_each_trial_once(sweep, sweep.run(), 3)


def test_a_winner_that_loses_to_the_default_is_not_registered(tower_file):
    with held_sweep(tower_file, "offset: {type: float, low: 3, high: 4}", trials=2) as sweep:
        finished = sweep.run()
    assert (
        finished.summary["best_model"]
        == load_predictor(finished.summary["model_uri"]).label
        == "puppet/default"
    )
    assert any("so puppet/default is registered" in sentence for sentence in finished.summary["verdict"])


def test_a_finished_sweep_reports_what_it_has(tower_file):
    def run(out=None):
        with held_sweep(tower_file, settings=staged_here(), trials=2) as sweep:
            return sweep.run(out=out)

    first, fitted, runs = run("first"), len(fits(1)), len(all_runs())
    assert run().summary == first.summary and len(all_runs()) == runs
    assert run("copy").summary["model_uri"] == first.summary["model_uri"]
    for name in ("trials.csv", "tables/scores.csv"):
        assert Path("copy", name).read_bytes() == Path("first", name).read_bytes()
    assert len(fits(1)) == fitted
    shutil.rmtree("first")
    assert run("again").summary["model_uri"] == first.summary["model_uri"]
    assert len(connect().search_model_versions()) == 1


def test_a_trial_that_keeps_killing_the_driver_is_given_up(tower_file):
    points = []
    for _ in range(MAX_CRASHES + 1):
        with held_sweep(tower_file) as sweep:
            sweep.trials.search.give_up_on_crashers()
            points.append(sweep.trials.search.propose(["puppet"]).point)
    assert points[:-1] == [points[0]] * MAX_CRASHES and points[-1] != points[0]
    (record,) = search(tower_file, 0)
    assert record.state == "FAIL" and math.isnan(record.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "blend"}, "cannot be swept"),
        ({"model": "pupet"}, "Did you mean 'puppet'"),
        ({"storage": "sqlite:///mlflow.db"}, "MLflow's own store"),
        ({"storage": "space.yaml"}, "Give --storage a folder"),
        ({"storage": "redis://127.0.0.1/0"}, "--storage takes a folder"),
        ({"trials": 0}, "'trials' cannot be 0"),
    ],
)
def test_bad_options_are_refused_before_any_run(tower_file, options, message):
    with pytest.raises(InputError, match=message):
        search(tower_file, 1, **options)
    assert not Path("mlflow.db").exists()


def test_with_a_tracking_server_the_journal_lies_outside_the_working_folder(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@127.0.0.1:5000")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    assert sweep_folder() == Path.home() / ".local/state/fluxml/sweeps/127_0_0_1_5000"
