import mlflow
import numpy as np
import pandas as pd
import pytest

from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.tracking.store import connect
from tests.support import SMALL_NEE


def evaluate(*arguments, **options):
    client = connect()
    with mlflow.start_run() as run:
        result = mlflow.models.evaluate(*arguments, model_type="regressor", evaluators="fluxml", **options)
    return result.metrics, client.get_run(run.info.run_id).data.metrics


def test_a_table_of_predictions_gets_fluxmls_scores():
    table = pd.DataFrame({"observed": [1, 2, 3, np.nan, -9999], "predicted": [2, 3, 4, 9, 9.0]})
    metrics, logged = evaluate(data=table, targets="observed", predictions="predicted")
    assert [metrics[name] for name in ("n", "bias", "nse", "kge")] == pytest.approx([3, 1, -0.5, 0.5])
    assert logged == metrics


def test_a_registered_model_is_scored_on_a_raw_file(tower, tower_file):
    finished = run_study(load_study("nee", SMALL_NEE | {"models": ["ridge"]}), [tower_file])
    target = finished.results.setup.table.variables["NEE"].column
    metrics, logged = evaluate(finished.summary["model_uri"], tower, targets=target)
    assert metrics["n"] == (tower[target] != -9999).sum()
    assert metrics["r2"] > 0.5 and 0.7 < metrics["coverage"] <= 1
    assert logged["kge"] == metrics["kge"]


def test_gap_filled_targets_are_not_scored():
    time = pd.date_range("2020-01-01", periods=4, freq="30min")
    table = pd.DataFrame(
        {"time": time, "NEE": [1.0, 2, 3, 4], "NEE_QC": [0, 0, 1, 0], "guess": [2.0, 3, 9, 5]}
    )
    metrics, _ = evaluate(data=table, targets="NEE", predictions="guess")
    assert (metrics["n"], metrics["bias"]) == (3, 1)
