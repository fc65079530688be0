"""With folds, the headline is the score of each fold's own winner."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.evaluation.results import CHOSEN
from fluxml.report.page import show
from fluxml.report.sections.comparison import score_table
from tests.execution.stage import all_runs

# Twelve models that know nothing: each fits an input of its own, which is noise.
NOISE = [f"noise{letter}" for letter in "abcdefghijkl"]
STUDY = {
    "name": "noise",
    "target": "y",
    "input_sets": {name: [name] for name in NOISE},
    "models": ["elm"],
    "params": {"elm": {"hidden": 30}},
    "history": 1,
    "repeats": 1,
    "analyses": {},
}


def one_year(seed):
    time = pd.date_range("2021-01-01", "2021-12-31")
    values = np.random.default_rng(seed).normal(size=(len(time), len(NOISE) + 1))
    return pd.DataFrame(values, columns=["y", *NOISE]).assign(date=time)


def rmse(rows):
    return np.sqrt(np.mean((rows["predicted"] - rows["observed"]) ** 2))


def winners_rows(result):
    rows = result.predictions
    folds = enumerate(result.results.folds, 1)
    return pd.concat(rows[(rows["fold"] == number) & (rows["model"] == fold.best)] for number, fold in folds)


@pytest.fixture(scope="module")
def result():
    return fluxml.run(STUDY, one_year(0), track=False)


def test_the_headline_is_that_of_each_folds_own_winner(result):
    assert len({fold.best for fold in result.results.folds}) > 1
    expected = rmse(winners_rows(result))
    assert f"RMSE {show(expected)} " in result.verdict[0]
    assert rmse(result.results.chosen_rows()) == pytest.approx(expected)
    assert rmse(result.predictions.query("chosen")) == pytest.approx(expected)
    scores = result.scores.query("split == 'test' and repeat == 'ensemble'").set_index("model")
    assert scores.loc[CHOSEN, "rmse"] == pytest.approx(expected)
    assert score_table(result.results).iloc[0][["model", "RMSE"]].tolist() == [
        CHOSEN,
        pytest.approx(expected),
    ]
    assert set(result.predictions["model"]) == set(scores.index) - {CHOSEN}


def test_a_folds_test_rows_change_nothing_that_predicts_them(result):
    raw = one_year(0)
    before = result.results.chosen_rows().query("fold == 1")
    favoured = next(label for label in result.results.ranking[::-1] if label != result.results.folds[0].best)
    tested = raw["date"].isin(before["time"])
    raw.loc[tested, "y"] = 5 * raw.loc[tested, favoured.partition("/")[2]]
    changed = fluxml.run(STUDY, raw, track=False)
    assert changed.best_model != result.best_model
    after = changed.results.chosen_rows().query("fold == 1")
    columns = ["time", "predicted", "lower", "upper"]
    pd.testing.assert_frame_equal(after[columns], before[columns], check_exact=True)


def test_the_saved_model_is_chosen_on_all_folds_only_if_it_is_fitted_to_all_rows(result):
    assert result.best_model == result.results.ranking[0] == result.results.predictor().label
    assert any(
        f"is {result.best_model}, chosen on the validation rows of all" in each for each in result.verdict
    )

    raw = one_year(0)
    kept = fluxml.run(STUDY, raw, track=False, registry={"refit": False})
    assert kept.best_model == kept.results.folds[-1].best != result.best_model
    assert any(f"the last fold's winner, {kept.best_model}," in each for each in kept.verdict)
    both = kept.results.chosen_rows().query("fold == 4").merge(kept.predict(raw), on="time")
    np.testing.assert_allclose(both["predicted_x"], both["predicted_y"])


def test_the_leaderboard_the_run_and_the_report_have_the_same_headline():
    sets = {name: [name] for name in NOISE[:4]}
    raw = one_year(0).assign(station="a")
    board = fluxml.run(STUDY, raw, each=True, input_sets=sets, analyses=["courses"], out="out")
    expected = rmse(winners_rows(fluxml.run(STUDY, raw, track=False, input_sets=sets)))
    logged = [run.data.metrics["test_rmse"] for run in all_runs() if "fluxml.best_model" in run.data.tags]
    assert logged == [pytest.approx(expected)]
    rows = board.table.set_index("model")
    assert rows.loc[CHOSEN, "loss"] == pytest.approx(expected)
    assert board.standings.loc[CHOSEN, "median R²"] == rows.loc[CHOSEN, "r2"]
    assert sorted(rows["rank"].drop(CHOSEN)) == [1, 2, 3, 4]
    assert f"RMSE {show(expected)} " in Path("out/a/report.html").read_text()
