import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from fluxml.data.simulated.tower import simulate, simulate_with_truth
from fluxml.errors import InputError
from fluxml.studies.driver import drive
from fluxml.studies.pretraining import PretrainCommand, Pretraining
from fluxml.tower.methods import Inputs
from fluxml.tower.pretrained.filling import WEIGHTS
from fluxml.tower.pretrained.grid import Grid
from fluxml.tower.pretrained.network import load_network
from tests.support import ROOT
from tests.tower.towers import MISSING, data_of, rows_of


def fills(raw, **keys):
    data = data_of(raw, method="pretrained", **keys)
    return Inputs(data, data.weather).predict({}, data.flux).values


@pytest.mark.parametrize("stride", [1, 2])
def test_it_beats_mds_without_fitting_on_half_hours_and_hours(stride):
    raw, truth = simulate_with_truth(200, 3)
    raw.loc[rows_of(110, 12), "FC"] = MISSING
    raw, truth = raw[7::stride].drop(columns="TIMESTAMP_END"), truth[7::stride]
    values, gaps = fills(raw), (raw["FC"] == MISSING).to_numpy()
    errors = values.sub(truth, axis=0)[gaps].pow(2).mean() ** 0.5
    assert errors["pretrained"] < 0.8 * errors["mds"]


def test_other_years_help_in_a_long_gap():
    raw, truth = simulate_with_truth(3 * 365, 1)
    raw.loc[rows_of(830, 45), "FC"] = MISSING  # the leaves come out inside it
    together, alone = (
        fills(raw, start=start)["pretrained"].to_numpy()[-365 * 48 :] for start in (2021, 2023)
    )
    gap = np.s_[100 * 48 : 145 * 48]
    errors = [np.mean((each - truth[-365 * 48 :])[gap] ** 2) for each in (together, alone)]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("minutes", [10, 20, 30, 60])
def test_any_step_goes_onto_half_hours_and_back(minutes):
    time = pd.date_range("2020-03-01 13:00", periods=200, freq=f"{minutes}min")
    grid, hours = Grid.of(time, 1440 // minutes), time.hour.to_numpy(float)
    assert grid.size % 48 == 0 and grid.onto(hours)[26:28].tolist() == [13, 13]
    assert np.array_equal(grid.back(grid.onto(hours)), hours)


def test_the_card_credits_the_towers_in_the_weights():
    about, card = load_network(WEIGHTS)[1], (ROOT / "docs/pretrained.md").read_text("utf-8")
    assert WEIGHTS.stat().st_size < 5e6
    assert all(f"| {tower} |" in card for tower in about["towers"])
    left_out = about["settings"]["leave_out"]
    assert len(left_out) >= 8 and all(tower in card and tower not in about["towers"] for tower in left_out)


def test_an_interrupted_training_resumes_to_the_same_weights_and_they_fill(tower):
    towers = pd.concat(simulate(135, seed).assign(site=name) for seed, name in enumerate("ABC"))
    settings = Pretraining(steps=4, batch=1, checkpoint_steps=2, leave_out=["C"])
    steps = []

    def pretrain(out, stop=False, **changes):
        def progress(what, done, total):
            if what == "training":
                steps.append(done)
                if stop:
                    raise KeyboardInterrupt

        return drive(
            PretrainCommand(settings.model_copy(update=changes), "cpu"), towers, out, progress=progress
        )

    whole = pretrain("whole")
    assert list(whole.summary["towers"]) == ["A", "B"] and whole.summary["run_id"]
    with pytest.raises(InputError, match="no checkpoint of these towers and settings"):
        pretrain("whole", seed=1)
    with pytest.raises(KeyboardInterrupt):
        pretrain("broken", stop=True)
    pretrain("broken")
    assert pretrain("whole").summary["loss"] == whole.summary["loss"]
    assert steps == [2, 4, 2, 4]
    weights = [Path(out, "weights.safetensors") for out in ("whole", "broken")]
    torch.testing.assert_close(*(load_network(each)[0].state_dict() for each in weights), rtol=0, atol=0)
    assert json.loads(Path("broken/summary.json").read_text("utf-8"))["loss"] == whole.summary["loss"]
    assert not fills(tower, weights=str(weights[0]))["pretrained"].equals(fills(tower)["pretrained"])
    with pytest.raises(InputError, match="holds no weights"):
        fills(tower, weights="whole/summary.json")
