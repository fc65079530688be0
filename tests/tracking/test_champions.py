"""The gate in front of the alias `champion`, and what the store is told of a model."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import fluxml
from fluxml.cli import app
from fluxml.errors import InputError
from fluxml.tracking.parked import parked, unparked
from fluxml.tracking.store import connect, tracking_uri
from fluxml.tracking.ui import links
from tests.execution.stage import all_runs

NAME = "nee-XX-Sim"
GOOD, POOR = ["LE", "H", "NETRAD"], ["SWC"]


def run(file, inputs, champion=False):
    keys = {"models": ["ridge"], "analyses": {}, "calendar": False, "registry": {"champion": champion}}
    return fluxml.run("nee", file, inputs=inputs, **keys).summary


def models(*words):
    return CliRunner().invoke(app, ["models", *map(str, words)], catch_exceptions=False).output


def champion():
    return int(connect().get_registered_model(NAME).aliases["champion"])


def test_a_worse_model_is_champion_only_by_force_and_can_be_rolled_back(tower, tower_file):
    run(tower_file, GOOD)
    with pytest.raises(InputError, match="no earlier champion"):
        models("rollback", NAME)
    refused = run(tower_file, POOR, champion=True)
    assert refused["aliases"] == ["challenger"] and "is worse than the champion" in refused["comparison"]
    with pytest.raises(InputError, match="is worse than the champion"):
        models("promote", NAME)
    assert champion() == 1

    tower[:1000].to_csv("seen.csv", index=False)
    with pytest.raises(InputError, match="the champion has learned from rows up to"):
        models("compare", NAME, "seen.csv")
    assert refused["comparison"].partition(" It was not")[0] in models("compare", NAME, tower_file)

    models("promote", NAME, "--force")
    assert champion() == 2 and "challenger, champion" in models("list")
    assert "is better than" in run(tower_file, GOOD, champion=True)["comparison"] and champion() == 3
    models("rollback", NAME)
    models("rollback", NAME)
    assert champion() == 1
    with pytest.raises(InputError, match="has not been compared with the champion"):
        models("promote", NAME)  # it has beaten version 2, not this one

    for file in Path("mlruns").rglob("card.json"):  # as 0.2.0 saved its models
        file.unlink()
    assert "is within noise of" in models("compare", NAME, tower_file)
    models("promote", NAME)
    assert champion() == 3
    with pytest.raises(InputError, match=f"Did you mean '{NAME}'"):
        models("promote", "nee-XX-Sin")


def test_runs_models_and_versions_are_described_as_mlflow_describes_its_own(tower_file, monkeypatch):
    monkeypatch.setenv("LOGNAME", "tester")
    keys = {"inputs": GOOD, "repeats": 1, "analyses": {}, "params": {"bp": {"epochs": 2}}}
    summary = fluxml.run("nee", tower_file, models=["bp"], **keys).summary
    client, runs = connect(), {run.info.run_name: run for run in all_runs()}
    assert {run.info.user_id for run in runs.values()} == {"tester"}
    assert runs["bp"].data.params["hidden"].isdigit()
    parent = client.get_run(summary["run_id"])
    (data,) = [each.dataset for each in parent.inputs.dataset_inputs]
    assert json.loads(data.source)["uri"] == str(tower_file) and '"NEE"' in data.schema
    assert len(client.get_metric_history(parent.info.run_id, "test_rmse")) == 1
    version = client.get_model_version(NAME, "1")
    assert version.description.startswith(summary["verdict"][0]) and version.tags["model"] == "bp"
    logged = client.get_logged_model(parent.outputs.model_outputs[0].model_id)
    assert {each.key: each.value for each in logged.metrics}["test_rmse"] == parent.data.metrics["test_rmse"]
    assert f":5001/#/experiments/{parent.info.experiment_id}/runs?" in links(5001)["Runs of nee"]
    assert logged.params["epochs"] == "2"


def test_a_parked_table_comes_back_whole(tower):
    table = fluxml.read(tower.assign(FC_QC=tower.index % 2))
    back = unparked(parked(table))
    assert (back.digest(), back.variables, back.step) == (table.digest(), table.variables, table.step)


def test_postgres_is_a_name_for_postgresql(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgres://me@db/mlflow")
    assert tracking_uri() == "postgresql://me@db/mlflow"
