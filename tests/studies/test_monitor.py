"""A saved model against new measurements, on a simulated tower."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated import river
from fluxml.data.simulated.tower import simulate
from fluxml.errors import InputError
from fluxml.evaluation.card import ModelCard
from fluxml.evaluation.new_rows import SavedModel, Watch, hindcast
from fluxml.studies.monitoring import monitor
from fluxml.tracking.store import connect
from tests.support import ROOT

QUICK = {"models": ["boosting"], "inputs": ["TA", "SW_IN"], "repeats": 1, "history": 1, "analyses": {}}
QUICK |= {"params": {"boosting": {"trees": 40, "learning_rate": 0.2}}}
YEAR = 365 * 48


def saved(result):
    return SavedModel.of(result.results.predictor(), ModelCard.of(result.results))


@pytest.fixture(scope="module")
def years():
    frame = simulate(days=4 * 365, seed=1).replace(-9999, np.nan)  # with seed 0, the last year has a drought
    return saved(fluxml.run("nee", frame[: 3 * YEAR], track=False, **QUICK)), frame[3 * YEAR :]


def findings(model, frame):
    return set(Watch.of(model, fluxml.read(frame)).findings["variable"])


def test_an_unchanged_year_is_quiet(years):
    assert findings(*years) == set()


def test_a_drifting_sensor_is_named(years):
    model, new = years
    assert "SW_IN" in findings(model, new.assign(SW_IN=new["SW_IN"] * np.linspace(1, 0.5, len(new))))


def test_a_crop_that_grows_in_another_season_shows_in_the_errors_alone(years):
    model, new = years
    assert findings(model, new.assign(FC=np.roll(new["FC"], 90 * 48))) == {"NEE"}


@pytest.mark.parametrize(
    ("study", "data", "keys"),
    [
        ("nee", simulate(days=40), QUICK | {"prepare": {"ustar": {"threshold": 0.3}}}),
        (
            "river",
            river.simulate(days=700),
            {"models": ["ridge"], "target": "flow", "horizon": 2, "history": 6},
        ),
    ],
)
def test_the_unseen_rows_of_a_studys_own_data_are_its_test_rows(study, data, keys):
    result = fluxml.run(study, data, track=False, **keys)
    model, tested = saved(result), result.results.scored_rows(result.best_model)
    rows, _ = hindcast(model.predictor, result.results.setup.source, model.card.seen_until)
    assert len(rows) == len(tested)
    assert rows[["predicted", "upper"]].to_numpy() == pytest.approx(
        tested[["predicted", "upper"]].to_numpy(), abs=1e-4
    )


def test_the_command_writes_a_report_and_a_run_and_spares_the_model(tower):
    tower[:2000].to_csv("old.csv", index=False)
    tower.replace(-9999, np.nan).eval("FC = FC + 20").to_csv("new.csv", index=False)
    fluxml.run("nee", "old.csv", out="study", **QUICK)
    monitor("models:/nee-old@champion", ["new.csv"], "out")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["drifted"] is True and "Drift was found" in Path("out/report.html").read_text()
    assert connect().get_run(summary["run_id"]).data.metrics["drifted"] == 1
    assert (
        pd.read_csv("out/predictions.csv")["time"].min() >= pd.read_csv("study/predictions.csv")["time"].min()
    )
    with pytest.raises(InputError, match="holds a model"):
        monitor("study", ["new.csv"], "study")
    with pytest.raises(InputError, match="Earlier rows have been trained on"):
        monitor("study", tower[:500])


def test_a_stored_card_opens_and_a_later_one_is_refused(tmp_path):
    card = ModelCard.read(ROOT / "tests/fixtures/version-1/card.json")
    errors, climate = card.reference()
    assert errors["n"].sum() > 100 and set(climate["input"]) == {"TA", "SW_IN"}
    assert card.study_steps()["ustar"].threshold == 0.3
    card.model_copy(update={"format_version": 99}).write(tmp_path / "card.json")
    with pytest.raises(InputError, match="Upgrade fluxml"):
        ModelCard.read(tmp_path / "card.json")
