"""The task for harvests that follow the weather.

`anomalies-2` holds a model that fluxml 0.3.0 saved, in format 2, with its simulated data and its hindcast.
Never write it again.
"""

import json
import shutil
from pathlib import Path

import cloudpickle
import pandas as pd
import pytest
import yaml

from fluxml.errors import InputError
from fluxml.io.read import read_table
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.request import Request
from fluxml.pipeline.tasks import TASKS
from fluxml.pipeline.tasks.anomalies import Anomalies
from fluxml.pipeline.tasks.forecast import Forecast
from fluxml.tracking.model_folder import load_predictor, save_model
from tests.evaluation.fitted import setup_of

STORED = Path(__file__).parent / "anomalies-2"
WEATHER = {"future_inputs": ["rain1", "heat2"], "split.test_from": 2017}


class Raised(Forecast):
    kind = "raised"

    def decode(self, target_rows, output):
        return super().decode(target_rows, output) + 1


@pytest.fixture
def raised_is_installed(monkeypatch):
    find = type(TASKS).__getitem__
    monkeypatch.setattr(
        type(TASKS), "__getitem__", lambda self, name: Raised if name == "raised" else find(self, name)
    )


def task_of(keys):
    return setup_of("yield", pd.read_csv(STORED / "harvests.csv"), keys).task


def hindcast(predictor):
    return predictor.predict(read_table([STORED / "harvests.csv"], predictor.layout), Request.parse(2017))


def assert_as_stored(rows):
    expected = pd.read_csv(STORED / "expected.csv", parse_dates=["time", "origin"], dtype={"series": str})
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False, atol=1e-4)


def test_a_stored_model_predicts_what_it_did_and_is_registered_as_a_forecast():
    predictor = Predictor.load(STORED / "model")
    assert type(predictor.task) is Anomalies
    assert_as_stored(hindcast(predictor))

    save_model(predictor, Path("again"))
    assert_as_stored(hindcast(load_predictor("again")))
    assert yaml.safe_load(Path("again/MLmodel").read_text())["metadata"]["task"] == "forecast"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (WEATHER, Anomalies),
        (WEATHER | {"forecast.anomalies": False}, Forecast),
        (WEATHER | {"task": "anomalies"}, Anomalies),
        ({"split.test_from": 2017}, Forecast),
    ],
)
def test_the_data_chooses_the_task_unless_a_key_does(keys, expected):
    assert type(task_of(keys)) is expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"forecast.anomalies": True}, "needs weather under 'future_inputs'"),
        ({"task": "anomalies"}, "needs weather under 'future_inputs'"),
        (WEATHER | {"task": "anomalies", "forecast.anomalies": False}, "contradicts"),
    ],
)
def test_anomalies_that_cannot_be_had_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        task_of(keys)


def test_a_task_that_derives_from_forecast_gets_anomalies_and_can_go_to_a_worker(raised_is_installed):
    task = task_of(WEATHER | {"task": "raised"})
    assert isinstance(task, Raised) and isinstance(task, Anomalies)
    assert task.stored() == task_of(WEATHER).stored()
    assert cloudpickle.loads(cloudpickle.dumps(task)).stored() == task.stored()


def test_a_stored_model_of_such_a_task_keeps_its_own_methods(raised_is_installed):
    manifest = shutil.copytree(STORED / "model", Path("raised")) / "predictor.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"kind": "raised"}))
    rows = hindcast(Predictor.load(manifest.parent))
    plain = pd.read_csv(STORED / "expected.csv")
    assert rows["predicted"].tolist() == pytest.approx((plain["predicted"] + 1).tolist(), abs=1e-4)
