"""Study settings, and bad input that must be refused before any training."""

import pandas as pd
import pytest

from fluxml.errors import InputError
from fluxml.settings import parse_assignments
from fluxml.studies.loading import load_study
from tests.evaluation.fitted import results_of, setup_of
from tests.support import SMALL_NEE


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("repeat=3", "Unknown key 'repeat'. Did you mean 'repeats'"),
        ("split.tset_from=2020-01-01", "Unknown key 'split.tset_from'. Did you mean 'test_from'"),
        ("inputs.selct=3", "Did you mean 'select'"),
        ("repeats=0", "'repeats' cannot be 0"),
        ("split.test_from=1/2/2020", "write a date as"),
        ("split.test_from=2020-02-31", "2020-02-31"),
        ("split.test_from=2031-01-01", "test period.*has no measured target"),
        ("models=[tnc]", "Did you mean 'tcn'"),
        ("params.tcn.epoch=3", "Unknown key 'params.tcn.epoch'. Did you mean 'epochs'"),
        ("params.tcn.dropout=2", "'params.tcn.dropout' cannot be 2"),
        ("inputs=[LE,NETRDA]", "no variable 'NETRDA'. Did you mean 'NETRAD'"),
        ("data.columns.TA=Tair", "no column 'Tair'"),
        ("preset=papr", "Did you mean 'paper'"),
        ("scores=[rsme]", "Did you mean 'rmse'"),
        ("repeats", "KEY=VALUE"),
    ],
)
def test_bad_settings_get_one_clear_message(tower, assignment, message):
    with pytest.raises(InputError, match=message):
        setup_of("nee", tower, {"inputs": ["LE"]} | parse_assignments([assignment]))


def test_an_all_missing_target_is_refused(tower):
    with pytest.raises(InputError, match=r"NEE"):
        setup_of("nee", tower.assign(FC=-9999), {})


def test_a_constant_input_is_left_out_with_a_note(tower):
    setup = setup_of("nee", tower.assign(WS=2.0), {"inputs": ["LE", "WS"]})
    assert setup.task.inputs == ["LE"]
    assert any("WS is constant" in note for note in setup.table.notes)


def test_selection_finds_the_driver(tower):
    raw = tower.assign(FC=tower["WS"].where(tower["WS"] < 0, (tower["WS"] - 2.5) ** 2))
    assert setup_of("nee", raw, {"inputs": {"select": 1}}).task.inputs == ["WS"]


def test_overrides_win_over_the_preset_which_wins_over_the_file():
    study = load_study("nee", {"params.tcn.epochs": 3, "preset": "paper"})
    assert (study.repeats, study.params["tcn"]["dropout"], study.params["tcn"]["epochs"]) == (10, 0.3, 3)


def test_variants_and_input_sets_multiply(tower):
    settings = {
        "models": ["elm", "ridge"],
        "variants.elm.hidden": [5, 9],
        "input_sets": {"a": ["LE"], "b": ["H"]},
    }
    labels = [candidate.label for candidate in setup_of("nee", tower, settings).candidates]
    assert labels == ["elm/5/a", "elm/5/b", "elm/9/a", "elm/9/b", "ridge/a", "ridge/b"]


def test_several_targets_and_stations_share_one_study(tower):
    raw = pd.concat([tower.assign(station="north"), tower.assign(station="south")], ignore_index=True)
    settings = SMALL_NEE | {
        "target": ["LE", "H"],
        "inputs": ["NETRAD", "VPD"],
        "models": ["tcn", "ridge", "blend"],
    }
    results = results_of("nee", raw, settings)
    scores = results.scores.query("model == 'ridge' and repeat == 'ensemble' and split == 'test'")
    assert set(zip(scores["series"], scores["variable"], strict=True)) == {
        (series, variable) for series in ("north", "south", "all") for variable in ("LE", "H")
    }
    assert (scores["r2"] > 0.5).all()
    expected = results.scored[results.best].test_rows().astype({"series": str, "variable": str})
    both = expected.merge(results.predictor().predict_frame(raw), on=["time", "series", "variable"])
    assert both["predicted_y"].to_numpy() == pytest.approx(expected["predicted"].to_numpy(), abs=1e-3)
