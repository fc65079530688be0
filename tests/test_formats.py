"""What a version stored must open whole in every later one. Never write these fixtures again.

Each model of version 1 is a blend of all models of its task. The data is simulated. The station store's fixture
is in tests/station.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from fluxml.errors import InputError
from fluxml.evaluation.held_out import read_held_out
from fluxml.execution import Executor
from fluxml.io.read import read_table
from fluxml.pipeline.predictor import Predictor
from fluxml.studies.loading import load_study
from fluxml.studies.sweep import SweepOptions, open_sweep
from fluxml.tracking.model_folder import save_model
from fluxml.tracking.store import connect
from tests.execution.stage import all_runs
from tests.support import ROOT, fluxml, python

STORED = Path(__file__).parent / "fixtures" / "version-1"


@pytest.mark.parametrize(
    ("version", "task", "data"),
    [
        (1, "estimate", "tower.csv"),
        (1, "forecast", "gauges.csv"),
        (2, "estimate", "catchments.csv"),
        (2, "forecast", "gauges.csv"),
    ],
)
def test_a_stored_model_predicts_what_it_did(version, task, data):
    stored = STORED.with_name(f"version-{version}")
    predictor = Predictor.load(stored / task)
    found = predictor.predict_table(read_table([stored / data], predictor.layout))
    expected = pd.read_csv(stored / f"{task}.csv", parse_dates=["time"])
    pd.testing.assert_frame_equal(
        found.tail(len(expected)).reset_index(drop=True), expected, check_dtype=False, atol=1e-3
    )


def test_a_model_from_a_later_version_is_refused():
    manifest = shutil.copytree(STORED / "estimate", Path("later")) / "predictor.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="Upgrade fluxml"):
        Predictor.load(manifest.parent)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_study_file_resumes_its_stored_sweep(version):
    shutil.copytree(STORED.with_name(f"version-{version}") / "sweeps", "sweeps")
    options = SweepOptions(model="ridge", name="stored", space=STORED / "space.yaml", storage="sweeps")
    with open_sweep(load_study(STORED / "study.yaml"), options) as sweep:
        before = sweep.trials.search.records()
        list(sweep.trials.run(Executor(), 1, None, False))
        after = sweep.trials.search.records()
    assert [record.state for record in before] == ["COMPLETE"] * 3
    assert [record.point for record in after[:3]] == [record.point for record in before]
    assert after[3].point not in [record.point for record in before]


LOAD_IN_TURN = """
import sys, mlflow, pandas
for folder in sys.argv[2:]:
    print(mlflow.pyfunc.load_model(folder).predict(pandas.read_csv(sys.argv[1]))["predicted"].iloc[-1])
import fluxml
print(fluxml.__file__, any("carrying" in entry for entry in sys.path))
"""


def test_the_code_that_a_version_1_model_carries_never_replaces_the_installed_fluxml():
    shutil.copytree(STORED / "estimate", "carrying/data/predictor")
    Path("carrying/code/fluxml").mkdir(parents=True)
    Path("carrying/code/fluxml/__init__.py").write_text("raise SystemExit('the copy was imported')")
    flavor = {"loader_module": "fluxml.tracking.flavor", "data": "data/predictor", "code": "code"}
    Path("carrying/MLmodel").write_text(json.dumps({"flavors": {"python_function": flavor}}))
    save_model(Predictor.load(STORED / "estimate"), Path("new"))
    *found, code, on_path = python("-c", LOAD_IN_TURN, STORED / "tower.csv", "carrying", "new").stdout.split()
    expected = pd.read_csv(STORED / "estimate.csv")["predicted"].iloc[-1]
    assert list(map(float, found)) == pytest.approx([expected] * 2, abs=1e-3)
    assert (Path(code).parent, on_path) == (ROOT / "fluxml", "False")


def test_a_version_1_models_one_key_still_serves_both_kinds_of_flag():
    manifest = shutil.copytree(STORED / "estimate", Path("lenient")) / "predictor.json"
    manifest.write_text(manifest.read_text().replace('"max_flag": null', '"max_flag": 1'))
    assert Predictor.load(manifest.parent).layout.options.max_fill_flag == 1


def test_a_stored_outbox_is_sent():
    shutil.copytree(STORED / "outbox", "mlflow.db.outbox/stored")
    assert "1 command(s)" in fluxml("sync").stdout
    found = {run.info.run_name: (run.info.status, run.data.metrics) for run in all_runs()}
    assert found == {"study": ("KILLED", {}), "ridge": ("FINISHED", {"rmse": 0.5})}


def test_a_stored_outbox_of_version_2_is_sent_and_its_model_registered():
    outbox = shutil.copytree(STORED.with_name("version-2") / "outbox", Path("mlflow.db.outbox/stored"))
    save_model(Predictor.load(STORED / "estimate"), outbox / "kept/model")
    assert "1 command(s)" in fluxml("sync").stdout
    client, runs = connect(), {run.info.run_name: run for run in all_runs()}
    assert (runs["study"].info.status, runs["ridge"].data.metrics) == ("FINISHED", {"rmse": 0.5})
    assert {file.path for file in client.list_artifacts(runs["study"].info.run_id)} == {
        "scores.csv",
        "summary.json",
    }
    assert client.get_model_version_by_alias("nee-tower", "champion").run_id == runs["study"].info.run_id


def test_stored_held_out_predictions_open():
    rows = read_held_out(STORED / "held_out.parquet")
    assert len(rows) == 10 and set(rows["variable"]) == {"NEE"} and rows["time"].is_monotonic_increasing
    assert rows["predicted"].between(rows["lower"], rows["upper"]).all()
