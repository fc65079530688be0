"""`import fluxml`: frames in, frames out."""

import json
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest

import fluxml
from tests import support

QUICK = {"models": ["ridge", "boosting"], "inputs": ["LE", "H"], "repeats": 1, "analyses": {}}

UNTRACKED = """
import sys, fluxml
from fluxml.data.simulated.tower import simulate
frame = simulate(days=170).iloc[110 * 48 :]
result = fluxml.run("nee", data=frame, models=["ridge"], inputs=["LE", "H"], track=False)
swept = fluxml.sweep("nee", data=frame, model="ridge", trials=3, inputs=["LE", "H"], baselines=["ridge"], track=False)
filled = fluxml.fill_gaps(frame, method="mds", ustar=0.1, track=False).filled
print(len(result.predict(frame)), len(swept.trials), filled["NEE_F"].count(), "mlflow" in sys.modules)
"""


def test_without_tracking_nothing_is_written_and_mlflow_is_not_imported():
    assert support.python("-c", UNTRACKED).stdout.split() == ["2880", "3", "2880", "False"]
    assert not list(Path().iterdir())


def test_a_frame_gives_what_its_file_gives(tower, tower_file):
    untouched = tower.copy()
    from_frame, from_file = (fluxml.run("nee", data, track=False, **QUICK) for data in (tower, tower_file))
    pd.testing.assert_frame_equal(*(each.scores.drop(columns="series") for each in (from_frame, from_file)))
    pd.testing.assert_frame_equal(tower, untouched)


def test_what_was_read_reads_again_as_itself(tower_file):
    frame = fluxml.read(tower_file).to_frame()
    pd.testing.assert_frame_equal(fluxml.read(frame).to_frame(), frame, check_like=True)


def test_a_result_shows_itself_and_saves_what_the_command_predicts_with(tower, tower_file):
    result = fluxml.run("nee", tower_file, track=False, **QUICK)
    assert result.best_model in repr(result)
    assert "<table" in result._repr_html_()
    assert result.plot().axes[0].lines
    folder = result.save("saved")
    assert json.loads((folder / "summary.json").read_text())["best_model"] == result.best_model
    support.fluxml("predict", folder, tower_file, "--out", "predicted.csv")
    found, written = result.predict(tower), pd.read_csv("predicted.csv")
    assert list(found) == list(written)
    assert found["predicted"].to_numpy() == pytest.approx(written["predicted"], rel=1e-4, abs=1e-4)
    support.fluxml("monitor", folder, tower_file, "--out", "checked")
    assert not json.loads(Path("checked/summary.json").read_text())["drifted"]


def test_an_unknown_keyword_is_refused_with_the_nearest(tower):
    with pytest.raises(fluxml.InputError, match="repeats"):
        fluxml.run("nee", tower, track=False, repaets=2)


def test_the_tutorial_runs_from_a_frame_to_a_served_model(monkeypatch):
    for name, value in support.environment().items():
        monkeypatch.setenv(name, value)
    notebook = nbformat.read(support.ROOT / "docs/tutorial.ipynb", as_version=4)
    notebook.cells.append(
        nbformat.v4.new_code_cell("assert abs(served.predicted - predicted.predicted).max() < 1e-4")
    )
    nbclient.NotebookClient(notebook, timeout=300).execute()


def test_a_study_without_networks_does_not_import_torch(tower_file):
    script = "import sys, fluxml.cli as c; c.app(sys.argv[1:], standalone_mode=False); assert 'torch' not in sys.modules"
    words = [
        "run",
        "nee",
        "--data",
        tower_file,
        "--models",
        "ridge,boosting",
        "--workers",
        "0",
        "--out",
        "out",
    ]
    subprocess.run([sys.executable, "-c", script, *words], check=True)
    subprocess.run([sys.executable, "-c", script, "predict", "out", tower_file, "--out", "p.csv"], check=True)
