"""What version 1 stored must open whole in every later version. Never write these fixtures again.

Each model is a blend of all models of its task. The data is simulated. The station store's fixture
is in tests/station.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fluxml.data.read import read_table
from fluxml.errors import InputError
from fluxml.execution import Executor
from fluxml.pipeline.predictor import Predictor
from fluxml.studies.loading import load_study
from fluxml.studies.sweep import SweepOptions, open_sweep

STORED = Path(__file__).parent / "fixtures" / "version-1"


@pytest.mark.parametrize(("task", "data"), [("estimate", "tower.csv"), ("forecast", "gauges.csv")])
def test_a_stored_model_predicts_what_it_did(task, data):
    predictor = Predictor.load(STORED / task)
    found = predictor.predict_table(read_table([STORED / data], predictor.layout))
    expected = pd.read_csv(STORED / f"{task}.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(
        found.tail(len(expected)).reset_index(drop=True), expected, check_dtype=False, atol=1e-3
    )


def test_a_model_from_a_later_version_is_refused():
    manifest = shutil.copytree(STORED / "estimate", Path("later")) / "predictor.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade fluxml"):
        Predictor.load(manifest.parent)


def test_a_stored_study_file_resumes_its_stored_sweep():
    shutil.copytree(STORED / "sweeps", "sweeps")
    options = SweepOptions(model="ridge", name="stored", space=STORED / "space.yaml", storage="sweeps")
    with open_sweep(load_study(STORED / "study.yaml"), options) as sweep:
        before = sweep.trials.search.records()
        list(sweep.trials.run(Executor(), 1, None, False))
        after = sweep.trials.search.records()
    assert [record.state for record in before] == ["COMPLETE"] * 3
    assert [record.point for record in after[:3]] == [record.point for record in before]
    assert after[3].point not in [record.point for record in before]
