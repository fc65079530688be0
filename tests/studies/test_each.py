"""`--each`: a study, a sweep or gap-filling for every series."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fluxml as library
from fluxml.data.simulated.tower import simulate
from tests.execution.stage import all_runs
from tests.support import fluxml

SITES = ["XX-Aaa", "XX-Bbb", "XX-Ccc"]
QUICK = ["--set", "inputs=[LE,H,NETRAD]", "--set", "analyses={}", "--set", "params.boosting.trees=40"]


@pytest.fixture
def towers():
    Path("towers").mkdir()
    for seed, name in enumerate(SITES):
        raw = simulate(days=170, seed=seed).iloc[110 * 48 :]
        if name == "XX-Ccc":
            raw = raw.iloc[::2].drop(columns="TIMESTAMP_END", errors="ignore")
        raw.to_csv(f"towers/{name}.csv", index=False)
    simulate(days=30).drop(columns="FC").to_csv("towers/XX-Bad.csv", index=False)
    return "towers"


def test_each_site_gets_its_results_and_model_and_one_that_fails_stops_none(towers):
    done = fluxml(
        "run", "nee", "--each", "--data", towers, "--models", "ridge,boosting", "--out", "out", *QUICK
    )
    assert "XX-Bad" in done.stdout + done.stderr
    assert list(json.loads(Path("out/summary.json").read_text())["failed"]) == ["XX-Bad"]
    board = pd.read_csv("out/leaderboard.csv").dropna(subset="model")
    assert board.groupby("series")["rank"].agg(sorted).to_dict() == {name: [1, 2] for name in SITES}
    for name in SITES:
        summary = json.loads(Path("out", name, "summary.json").read_text())
        assert summary["model_uri"] == f"models:/nee-{name}/1"
    assert len(library.load_model("models:/nee-XX-Bbb@champion").predict("towers/XX-Bbb.csv")) == 60 * 48
    runs = {run.info.run_name: run for run in all_runs()}
    assert [runs[name].info.status for name in [*SITES, "XX-Bad"]] == ["FINISHED"] * 3 + ["FAILED"]
    parents = {runs[name].data.tags["mlflow.parentRunId"] for name in SITES}
    assert parents == {runs["nee at 4 sites"].info.run_id}


def test_a_site_scores_as_it_does_alone(towers):
    keys = {"models": ["ridge"], "inputs": ["LE", "H"], "track": False}
    board = library.run("nee", towers, each=True, **keys).table.set_index("series")
    alone = library.run("nee", "towers/XX-Bbb.csv", **keys).scores.query("split == 'test'")
    assert board.loc["XX-Bbb", "rmse"] == pytest.approx(alone["rmse"].iloc[0])


def test_sweeps_and_gap_filling_go_through_each_site(towers):
    fluxml(
        "sweep",
        "nee",
        "--each",
        "--data",
        towers,
        "--model",
        "ridge",
        "--trials",
        2,
        "--out",
        "swept",
        *QUICK,
    )
    assert [len(pd.read_csv(f"swept/{name}/trials.csv")) for name in SITES] == [2] * 3
    board = library.fill_gaps(towers, each=True, method="mds", ustar=0.1, out="filled")
    assert list(board.failed) == ["XX-Bad"]
    assert all(pd.read_csv(f"filled/{name}/filled.csv")["NEE_F"].notna().all() for name in SITES)


def test_a_series_name_stays_one_folder(tower):
    raw = pd.concat(tower.assign(site=name) for name in ("../up", "model", "A", "a"))
    board = library.run("nee", raw, each=True, models=["ridge"], inputs=["LE"], analyses={}, out="deep/out")
    folders = [Path("deep/out", name).resolve() for name in board.summary["series"].values()]
    assert len({str(folder).casefold() for folder in folders}) == 4
    assert all(
        folder.parent == Path("deep/out").resolve() and (folder / "scores.csv").exists() for folder in folders
    )
