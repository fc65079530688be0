import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.analyses.groups import Groups
from fluxml.data.simulated.sensor import simulate
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from tests.evaluation.fitted import fitted_state, results_of, setup_of

SMALL = {
    "models": ["ga_bp", "bp", "ridge"],
    "params.bp": {"epochs": 3},
    "params.ga_bp": {"epochs": 3, "hidden": 4, "population": 8, "generations": 2, "inner_epochs": 3},
    "repeats": 2,
}


@pytest.fixture(scope="module")
def raw():
    return simulate(days=4)


def test_the_paper_preset_runs_and_its_model_predicts_from_minutes(raw):
    raw.to_csv("node.csv", index=False)
    groups = {
        "preset": "paper",
        "analyses.groups": {"count": 2, "rows": 400, "restarts": 2},
        "analyses.evolution.restarts": 3,
    }
    finished = run_study(load_study("co2", SMALL | groups), ["node.csv"], "out")
    assert list(pd.read_csv("out/tables/evolution.csv")["start"])[1:] == [
        "random search",
        "plain initialisation",
        "the best of 3 restarts",
    ]
    assert len(pd.read_csv("out/tables/groups.csv")) == 2 * 4
    assert "Sizes 1 to 11" in (finished.folder / "report.html").read_text("utf-8")

    raw.drop(columns="CO2").to_csv("new.csv", index=False)
    predicted = (
        fluxml.load_model(finished.summary["model_uri"]).predict("new.csv").set_index("time")["predicted"]
    )
    tested = finished.results.scored_rows(finished.results.best)
    assert len(predicted) == len(raw) // 5
    np.testing.assert_allclose(predicted[tested["time"]], tested["predicted"], rtol=1e-9)


def test_test_rows_change_no_fitted_state_even_through_a_gap_beside_them(raw, tmp_path):
    settings = SMALL | {"models": ["ga_bp"], "split.test_from": "2023-06-04"}
    first = raw.copy()
    first.loc[raw["time"].between("2023-06-03 23:45", "2023-06-03 23:54"), "TA"] = np.nan
    second = first.assign(TA=first["TA"] + 9 * (raw["time"] >= "2023-06-04"))
    a, b = (results_of("co2", each, settings) for each in (first, second))
    assert fitted_state(a, tmp_path / "a") == fitted_state(b, tmp_path / "b")
    assert not a.scores.equals(b.scores)


def test_groups_are_split_in_time_and_filled_inputs_do_not_cross_their_splits(raw):
    whole = raw.assign(**raw[["TA", "RH", "CO2"]].bfill().ffill())
    whole.loc[5 * 78 : 5 * 79 - 1, "TA"] = np.nan
    first, second = Groups(count=2, rows=100).folds(setup_of("co2", whole, SMALL))
    assert first[:101, 0].tolist() == [1] * 64 + [2] * 14 + [0, 2] + [3] * 20 + [0]
    assert not ((first != Role.UNUSED) & (second != Role.UNUSED)).any()


def test_too_short_a_record_for_a_group_is_refused_before_training(raw):
    with pytest.raises(InputError, match=r"analyses\.groups\.rows"):
        Groups().check(setup_of("co2", raw, SMALL))
