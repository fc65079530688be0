"""One whole study: its files, its runs, and its model in fresh processes."""

import json
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from fluxml.data.simulated.tower import simulate
from fluxml.studies.loading import load_study
from fluxml.studies.runner import run_study
from fluxml.tracking.store import connect
from tests.support import SMALL_NEE, fluxml, free_port, python, server

CHAMPION = "models:/nee-XX-Sim@champion"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    raw = simulate(days=170).iloc[110 * 48 :].round({"LE": 0, "H": 0}).astype({"LE": int, "H": int})
    raw.loc[7900:7910, "RH"] = np.nan
    raw.to_csv(folder / "XX-Sim.csv", index=False)
    raw.drop(columns="FC").to_csv(folder / "inputs.csv", index=False)
    (folder / "out").mkdir()
    (folder / "out" / "private.txt").write_text("the user's own")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        settings = load_study("nee", SMALL_NEE | {"analyses": ["importance", "correlation", "courses"]})
        summary = run_study(settings, ["XX-Sim.csv"], "out").summary
    predictions = pd.read_csv(folder / "out" / "predictions.csv", parse_dates=["time"])
    return SimpleNamespace(folder=folder, summary=summary, predictions=predictions)


def assert_reproduces(study, found):
    expected = study.predictions[study.predictions["model"] == study.summary["best_model"]].set_index("time")
    found = found.set_index(pd.to_datetime(found["time"])).loc[expected.index]
    columns = ["predicted", "lower", "upper"]
    np.testing.assert_allclose(found[columns], expected[columns], atol=1e-4)
    assert found["flag"].tolist() == expected["flag"].tolist() and "missing_inputs" in set(found["flag"])


def test_the_scores_are_those_of_the_predictions(study):
    columns = [
        "time",
        "series",
        "variable",
        "model",
        "lead",
        "observed",
        "predicted",
        "lower",
        "upper",
        "flag",
    ]
    assert list(study.predictions) == [*columns, "fold"]
    scores = pd.read_csv(study.folder / "out" / "scores.csv").query(
        "split == 'test' and repeat == 'ensemble'"
    )
    assert len(scores) == 9
    for row in scores.itertuples():
        whole = study.predictions["flag"].isin(["complete", "out_of_range"])
        rows = study.predictions[(study.predictions["model"] == row.model) & whole]
        assert row.r2 == pytest.approx(r2_score(rows["observed"], rows["predicted"]))
        assert row.coverage == pytest.approx(rows["observed"].between(rows["lower"], rows["upper"]).mean())


def test_the_report_is_self_contained(study):
    page = (study.folder / "out" / "report.html").read_text()
    assert page.count("data:image/png") == len(list(study.folder.glob("out/figures/*.png"))) >= 7
    assert "://" not in page


def test_each_model_is_a_finished_child_with_curves_scores_and_the_digest(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    client = connect()
    parent = client.get_run(study.summary["run_id"])
    children = client.search_runs(
        [parent.info.experiment_id], f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    )
    assert [run.info.status for run in [parent, *children]] == ["FINISHED"] * 10
    tcn = next(run for run in children if run.info.run_name == "tcn")
    assert len(client.get_metric_history(tcn.info.run_id, "validation_loss")) == 2
    assert (tcn.data.params["channels"], tcn.inputs.dataset_inputs[0].dataset.digest) == (
        "8",
        study.summary["data_digest"],
    )
    best = min(children, key=lambda run: run.data.metrics["validation_rmse"])
    assert best.info.run_name == study.summary["best_model"]
    logged = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert {"report.html", "predictions.csv", "scores.csv", "summary.json", "figures"} <= logged
    assert "private.txt" not in logged


def test_fluxml_predict_reproduces_the_predictions(study):
    fluxml("predict", CHAMPION, "inputs.csv", "--out", "again.csv", cwd=study.folder)
    assert_reproduces(study, pd.read_csv(study.folder / "again.csv"))


def test_the_pyfunc_reproduces_the_predictions(study):
    load = f"import mlflow, pandas; model = mlflow.pyfunc.load_model('{CHAMPION}')"
    python("-c", f"{load}; model.predict(pandas.read_csv('inputs.csv')).to_csv('py.csv')", cwd=study.folder)
    assert_reproduces(study, pd.read_csv(study.folder / "py.csv"))


def test_the_served_model_reproduces_the_predictions(study):
    port = free_port()
    command = ["-m", "mlflow", "models", "serve", "-m", CHAMPION, "--env-manager", "local", "--port", port]
    rows = json.loads(pd.read_csv(study.folder / "inputs.csv").to_json(orient="split", index=False))
    with server(command, f"http://127.0.0.1:{port}/ping", study.folder):
        answer = httpx.post(
            f"http://127.0.0.1:{port}/invocations",
            json={"dataframe_split": rows},
            timeout=60,
            trust_env=False,
        )
    assert_reproduces(study, pd.DataFrame(answer.json()["predictions"]))


def test_predicting_without_an_input_or_onto_the_input_is_refused(study):
    pd.read_csv(study.folder / "inputs.csv").drop(columns="LE").to_csv(study.folder / "less.csv", index=False)
    assert (
        "'LE'" in fluxml("predict", CHAMPION, "less.csv", "--out", "x.csv", cwd=study.folder, status=2).stderr
    )
    assert (
        "overwrite"
        in fluxml("predict", CHAMPION, "less.csv", "--out", "less.csv", cwd=study.folder, status=2).stderr
    )
