"""A store that has been used before: what is left in its queue, its names, and its folder after a move."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated.tower import simulate
from fluxml.models.estimate.ridge import Ridge
from fluxml.tracking.store import connect
from tests import support
from tests.execution.stage import all_runs

QUICK = {"models": ["ridge"], "inputs": ["LE", "H"], "analyses": {}}


def sites(*names):
    return pd.concat(simulate(days=20, seed=seed).assign(site=name) for seed, name in enumerate(names))


def test_an_event_that_can_never_succeed_is_set_aside_and_blocks_nothing():
    def log(params, metrics=()):
        return json.dumps({"do": "log", "run": "a", "metrics": metrics, "params": params, "tags": {}})

    start = {"do": "start", "run": "a", "name": "study", "time": 1, "tags": {}, "experiment": "nee"}
    end = {"do": "end", "run": "a", "status": "FINISHED", "time": 2}
    lines = ['{"format_version": 1}', json.dumps(start), log({"alpha": "1"}), log({"alpha": "2"}), "\0\0\0"]
    lines += [log({}, [["rmse", 0.5, 1, 0]]), json.dumps(end)]
    Path("mlflow.db.outbox/stuck").mkdir(parents=True)
    Path("mlflow.db.outbox/stuck/events.jsonl").write_text("\n".join(lines) + "\n")

    told = support.fluxml("sync").stderr
    assert "'alpha'" in told and "line 5" in told
    (run,) = all_runs()
    assert (run.info.status, run.data.metrics) == ("FINISHED", {"rmse": 0.5})
    aside = Path(told.partition("set aside in ")[2].partition(". All")[0])
    assert (aside / "events.jsonl").read_text().splitlines() == lines
    assert "Nothing is waiting" in support.fluxml("sync").stdout
    assert not support.fluxml("models", "list").stderr


def test_a_kill_while_the_store_is_made_leaves_none_that_cannot_be_opened():
    script = """
import os, alembic.ddl.impl as tables, fluxml.tracking.store as store
create = tables.DefaultImpl.create_table
tables.DefaultImpl.create_table = lambda self, table: create(self, table) or (table.name == "spans" and os._exit(9))
store.connect()
"""
    support.python("-c", script, status=9)
    assert [each.name for each in connect().search_experiments()] == ["Default"]


def test_an_outbox_that_must_wait_holds_up_no_other_command(tower_file):
    client = connect()
    client.delete_experiment(experiment := client.create_experiment("lost"))
    with pytest.warns(UserWarning, match="experiment 'lost' was deleted"):
        fluxml.run("nee", tower_file, name="lost", out="lost", **QUICK)
    with pytest.warns(UserWarning, match="An earlier command's tracking is still waiting"):
        assert fluxml.run("nee", tower_file, **QUICK).summary["model_uri"] == "models:/nee-XX-Sim/1"
    assert "nee-XX-Sim" in support.fluxml("models", "list").stdout
    client.restore_experiment(experiment)
    assert "models:/lost-NEE-XX-Sim/1  (@challenger, @champion)" in support.fluxml("sync").stdout
    assert json.loads(Path("lost/summary.json").read_text())["aliases"] == ["challenger", "champion"]


def test_a_name_that_one_series_cannot_have_is_refused_before_any_is_fitted(monkeypatch):
    data = sites("Bog", "Lake")
    fluxml.run("nee", data.query("site == 'Lake'"), registry={"name": "net-Lake"}, **QUICK | {"target": "TA"})
    runs = len(all_runs())
    monkeypatch.setattr(Ridge, "learn", lambda *_: pytest.fail("a model was fitted"))
    with pytest.raises(fluxml.InputError, match="'net-Lake' estimates TA, and this one estimates NEE"):
        fluxml.run("nee", data, each=True, registry={"name": "net"}, **QUICK | {"target": "FC"})
    assert len(all_runs()) == runs


def test_series_that_differ_only_in_signs_keep_a_name_each():
    def names(data):
        board = fluxml.run("nee", data, each=True, registry={"name": "net"}, out="out", **QUICK)
        folders = board.summary["series"].items()
        return {
            name: json.loads(Path("out", own, "summary.json").read_text())["model_uri"]
            for name, own in folders
        }

    data = sites("a/b", "a.b")
    first = names(data)
    assert sorted(first.values()) == ["models:/net-a_b-2/1", "models:/net-a_b/1"]
    assert names(data.query("site == 'a/b'")) == {"a/b": f"{first['a/b'][:-1]}2"}


def test_a_numbered_folder_is_never_another_series():
    names = ["Lake", "Lake_1", "Lake_2", "Lake_3", "Lake_4", "Lake_5", "lake"]
    data = pd.concat(simulate(days=10).assign(site=name) for name in names)
    board = fluxml.fill_gaps(data, each=True, method="mds", ustar="none", out="out")
    assert len({folder.casefold() for folder in board.summary["series"].values()}) == len(names)


def test_a_finished_sweep_is_tracked_in_a_store_that_lacks_it(tower_file):
    words = ["sweep", "nee", "--data", tower_file, "--model=ridge", "--trials=2", "--out=out"]
    words += ["--set=inputs=[LE]", "--set=baselines=[ridge]"]
    support.fluxml(*words)
    Path("mlflow.db").unlink()
    shutil.rmtree("mlruns")
    printed = support.fluxml(*words).stdout
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["run_id"] in printed and summary["model_uri"] in printed
    assert {"trial 0", "trial 1"} < {run.info.run_name for run in all_runs()}
    assert connect().get_run(summary["run_id"]) and fluxml.load_model(summary["model_uri"])


def test_a_project_goes_on_after_its_folder_has_been_renamed(tower_file, monkeypatch):
    Path("before").mkdir()
    run = ["run", "nee", "--data", tower_file, "--models=ridge", "--set=inputs=[LE]", "--set=analyses={}"]
    support.fluxml(*run, cwd="before")
    monkeypatch.chdir(Path("before").rename("after"))
    predict = ["predict", "models:/nee-XX-Sim/1", tower_file, "--out=predicted.csv"]
    support.fluxml(*predict)
    assert "is within noise of the champion" in support.fluxml(*run).stdout
    assert not Path("../before").exists()
    shutil.rmtree("mlruns")
    assert f"missing at {tower_file.parent / 'before'}" in support.fluxml(*predict, status=2).stderr


def test_a_finished_sweep_registers_nothing_after_its_folder_has_been_renamed(tower_file):
    Path("before").mkdir()
    words = ["sweep", "nee", "--data", tower_file, "--model=ridge", "--trials=2"]
    words += ["--set=inputs=[LE]", "--set=baselines=[ridge]"]
    support.fluxml(*words, cwd="before")
    Path("before").rename("after")
    assert "models:/nee-XX-Sim/1 " in support.fluxml(*words, cwd="after").stdout
    assert len(list(Path("after/results").iterdir())) == 1


def test_each_says_what_it_has_registered_and_what_the_gate_has_found(tower):
    pd.concat([tower.assign(site="Bog"), tower.assign(site="Lake")]).to_csv("sites.csv", index=False)
    words = ["run", "nee", "--each", "--data=sites.csv", "--models=ridge", "--set=analyses={}", "--workers=0"]
    first = support.fluxml(*words, "--set=inputs=[LE,H]").stdout
    assert "Versions registered: 2. Now champion: 2." in first and "models:/nee-Lake/1" in first
    second = support.fluxml(*words, "--set=inputs=[SWC]", "--set=registry.champion=true").stdout
    assert "Versions registered: 2. Now champion: 0." in second
    assert second.count("is worse than the champion") == 2


def test_a_copy_of_a_project_keeps_its_own_files(tower_file):
    Path("original").mkdir()
    run = ["run", "nee", "--data", tower_file, "--models=ridge", "--set=inputs=[LE]", "--set=analyses={}"]
    support.fluxml(*run, cwd="original")
    shutil.copytree("original", "copy")
    support.fluxml(*run, cwd="copy")
    shutil.rmtree("original")
    for version in (1, 2):
        support.fluxml("predict", f"models:/nee-XX-Sim/{version}", tower_file, "--out=p.csv", cwd="copy")


def test_a_finished_sweep_in_another_folder_has_its_present_aliases_and_its_scores(tower_file):
    keys = {"model": "ridge", "trials": 2, "inputs": ["LE"], "baselines": ["ridge"]}
    first = fluxml.sweep("nee", tower_file, out="first", **keys).summary
    connect().delete_registered_model_alias("nee-XX-Sim", "challenger")
    second = fluxml.sweep("nee", tower_file, out="second", **keys).summary
    assert (second["model_uri"], second["aliases"]) == (first["model_uri"], ["champion"])
    scores = [connect().get_run(each["run_id"]).data.metrics["test_rmse"] for each in (first, second)]
    assert scores[0] == scores[1] and first["run_id"] != second["run_id"]


def test_predict_does_not_overwrite_a_runs_results(tower_file):
    fluxml.run("nee", tower_file, out="out", track=False, **QUICK)
    before = Path("out/predictions.csv").read_bytes()
    told = support.fluxml("predict", "out", tower_file, "--out=out/predictions.csv", status=2).stderr
    assert "one of a run's results" in told and Path("out/predictions.csv").read_bytes() == before
