"""A sweep on a simulated record of one year, whose months take turns to be tested."""

from pathlib import Path

import pandas as pd
import pytest

import fluxml

STORED = Path(__file__).with_name("stored_sweeps")
STUDY = STORED / "study.yaml"


@pytest.fixture
def year():
    return pd.read_csv(STORED / "simulated_year.csv", parse_dates=["date"])


def test_a_sweep_tests_the_rows_that_a_run_does(year):
    swept = fluxml.sweep(STUDY, year, model="elm", trials=9, track=False)
    ran = fluxml.run(STUDY, year, models=["ridge"], track=False)
    rivals = swept.predictions.query("model == 'ridge'").reset_index(drop=True)
    assert rivals["time"].dt.month.nunique() == 12
    pd.testing.assert_frame_equal(rivals.drop(columns="chosen"), ran.predictions.drop(columns="chosen"))
    assert swept.trials["turn"].tolist() == [1, 2, 3, 4, 1, 2, 3, 4, 1]
    assert any("in 3, 2, 2, 2 trials" in sentence for sentence in swept.verdict)


@pytest.mark.parametrize("model", ["elm", "elm,ridge"])
def test_a_turns_test_months_change_nothing_that_predicts_them(year, model):
    """The first turn is tuned on the months that the third tests."""
    tested = year["date"].dt.month % 4 == 3
    changed = year.assign(y=year["y"].mask(tested, 3 * year["b"]))
    first, second = (fluxml.sweep(STUDY, raw, model=model, trials=16, track=False) for raw in (year, changed))
    assert not first.trials.query("turn == 1").equals(second.trials.query("turn == 1"))
    pd.testing.assert_frame_equal(first.trials.query("turn == 3"), second.trials.query("turn == 3"))
    before, after = (each.predictions.query("fold == 3").drop(columns="observed") for each in (first, second))
    assert set(before["time"]) == set(year["date"][tested])
    pd.testing.assert_frame_equal(before, after, check_exact=True)


@pytest.mark.parametrize(("refit", "turn"), [(True, 1), (False, 4)])
def test_the_settings_that_are_reported_are_the_saved_models(year, refit, turn):
    keys = {"registry.refit": refit, "params.elm.hidden": 1}
    result = fluxml.sweep(STUDY, year, model="elm", trials=12, track=False, out="out", **keys)
    reported = result.summary["sweep"]["best_params"]
    own = result.trials.query("turn == @turn")
    best = own.loc[own["value"].idxmin()]
    assert result.best_model == "elm"
    assert result.results.saved.winner.fit.candidate.params == reported
    assert reported["hidden"] == best["hidden"]
    assert any(f"the settings of turn {turn}." in sentence for sentence in result.verdict)


def test_a_turn_without_a_trial_has_the_defaults_and_the_verdict_says_so(year):
    result = fluxml.sweep(STUDY, year, model="elm", trials=2, track=False)
    same = [
        fold.scored["elm"].fit.settings == fold.scored["elm/default"].fit.settings
        for fold in result.results.folds
    ]
    assert same == [False, False, True, True]
    assert any("default settings there" in sentence for sentence in result.verdict)
