"""The gate promotes only what it has compared, and commands at the same moment end as if they had run in turn."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fluxml
from fluxml.cli import app
from fluxml.data.simulated import river
from fluxml.data.simulated.tower import simulate
from fluxml.studies.monitoring import monitor
from fluxml.tracking.store import connect
from tests.execution.stage import all_runs
from tests.support import ROOT, environment, wait_until
from tests.tracking.faults import served_store

NAME = "nee-XX-Sim"
GOOD, POOR = ["LE", "H", "NETRAD"], ["SWC"]
QUICK = {"models": ["ridge"], "analyses": {}, "calendar": False}


def run(data, inputs, champion=True, **keys):
    return fluxml.run("nee", data, inputs=inputs, registry={"champion": champion}, **QUICK | keys).summary


def models(*words):
    return CliRunner().invoke(app, ["models", *map(str, words)], catch_exceptions=False).output


def champion(name=NAME):
    return int(connect().get_registered_model(name).aliases["champion"])


def written(frame, name="XX-Sim.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)
    return name


def test_models_of_a_one_year_record_are_compared_though_they_have_learned_all_of_it():
    file = written(simulate(days=360))
    first = run(file, GOOD)
    worse = run(file, POOR)
    assert champion() == 1 and "is worse than the champion" in worse["comparison"]
    assert worse["comparison"].partition(" It was not")[0] in models("compare", NAME, file)

    scores = connect().get_run(first["run_id"]).data.metrics
    assert f"against {scores['test_rmse']:.4g}" in worse["comparison"]
    for kept in Path("mlruns").rglob("held_out.parquet"):  # as 0.3.0 saved its models
        assert "observed" not in pd.read_parquet(kept)
        kept.unlink()
    assert "is within noise of" in run(file, GOOD)["comparison"] and champion() == 3


def test_a_model_of_an_older_file_is_not_promoted(tower):
    run(written(tower), GOOD, champion=False)
    older = run(written(tower[:1500]), POOR)
    assert champion() == 1 and "could not be compared" in older["comparison"]
    with pytest.raises(fluxml.InputError, match="has not been compared"):
        models("promote", NAME)


def test_a_champion_whose_input_is_absent_is_not_replaced_unseen(tower):
    run(written(tower[:2400]), GOOD, champion=False)
    same_rows = run(written(tower[:2400].drop(columns="LE")), POOR)
    assert champion() == 1 and "is worse than the champion" in same_rows["comparison"]
    later_rows = run(written(tower.drop(columns="LE")), ["H", "NETRAD"], split={"test_share": 0.1})
    assert champion() == 1 and "could not be compared" in later_rows["comparison"]


def test_a_store_that_fails_during_the_comparison_promotes_nothing(tower_file, tmp_path, monkeypatch):
    with served_store(tmp_path) as store:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", store.proxy)
        run(tower_file, GOOD, champion=False)
        lost = []

        def fault(path):
            if "predictor.json" in path and len(seen := [*lost, path]) > 1 and len(seen) < 8:
                lost.append(path)
                return 503, False
            lost.extend([path] if "predictor.json" in path else [])  # the first is the challenger's upload
            return None

        store.fault = fault
        summary = run(tower_file, POOR)
        assert len(lost) > 2 and champion() == 1
        assert "is worse than the champion" in summary["comparison"]


@pytest.mark.parametrize(
    ("horizon", "gauges", "reason"),
    [(1, 3, "3 steps ahead, and the challenger only 1"), (3, 2, "and the challenger does not")],
)
def test_a_challenger_that_predicts_less_than_the_champion_is_not_promoted(horizon, gauges, reason):
    flows = river.simulate(days=500)
    names = flows["station"].unique()[:3]
    keys = {"models": ["ridge"], "analyses": {}, "registry": {"name": "flows", "champion": True}}
    fluxml.run("river", flows[flows["station"].isin(names)], horizon=3, **keys)
    narrower = fluxml.run("river", flows[flows["station"].isin(names[:gauges])], horizon=horizon, **keys)
    assert champion("flows") == 1 and reason in narrower.summary["comparison"]


def test_a_second_filler_is_promoted_only_by_force(tower_file):
    for _ in range(2):
        filled = fluxml.fill_gaps(tower_file, method="pretrained", ustar=0.2)
    name = filled.summary["model_name"]
    assert champion(name) == 1 and f"promote {name} --force" in filled.summary["comparison"]
    with pytest.raises(fluxml.InputError, match=r"fillers are not compared.*--force"):
        models("promote", name)
    models("promote", name, "--force")
    assert champion(name) == 2


def test_another_sites_file_cannot_overturn_a_verdict(tower_file):
    run(tower_file, GOOD, champion=False)
    assert "is worse" in run(tower_file, POOR, champion=False)["comparison"]
    other = simulate(days=250, seed=1).replace(-9999, np.nan)
    other = written(other.assign(LE=-other["LE"], H=-other["H"], NETRAD=-other["NETRAD"]), "XX-Oth.csv")
    with pytest.raises(fluxml.InputError, match="not known to come from the challenger's site"):
        models("compare", NAME, other)
    with pytest.raises(fluxml.InputError, match="is worse than the champion"):
        models("promote", NAME)


# Each command waits for the others with its results at hand, so that all register in the same moment.
TOGETHER = """
import pathlib, sys, time, fluxml
from fluxml.report import page

def page_of(*arguments, plain=page.page_of):
    text = plain(*arguments)
    pathlib.Path(f"ready-{sys.argv[1]}").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.01)
    return text

page.page_of = page_of
keys = {"models": ["ridge"], "analyses": {}, "calendar": False, "registry": {"champion": True, "refit": False}}
fluxml.run("nee", sys.argv[2], inputs=sys.argv[3:], out=f"out-{sys.argv[1]}", **keys)
"""


def at_once(*runs):
    def finished():
        return sum(each.info.status == "FINISHED" for each in all_runs())

    before = finished()
    started = [
        subprocess.Popen([sys.executable, "-c", TOGETHER, str(n), file, *inputs], env=environment())
        for n, (file, inputs) in enumerate(runs)
    ]
    wait_until(lambda: len(list(Path().glob("ready-*"))) == len(runs) == finished() - before, 300)
    Path("go").touch()
    assert [process.wait(300) for process in started] == [0] * len(runs)
    return [json.loads(Path(f"out-{n}/summary.json").read_text()) for n in range(len(runs))]


def test_of_runs_at_once_each_is_compared_with_the_champion_of_its_turn_and_the_best_stays(tower_file):
    run(tower_file, POOR, champion=False)
    summaries = at_once((tower_file, GOOD), (tower_file, ["H"]), (tower_file, ["TA"]))
    assert summaries[0]["model_uri"] == f"models:/{NAME}/{champion()}"
    best = None
    for version in sorted(connect().search_model_versions(), key=lambda each: int(each.version)):
        if best:
            assert version.tags["fluxml.compared_with"] == str(best.version)
        if not best or float(version.tags["test_rmse"]) < float(best.tags["test_rmse"]):
            best = version


def test_two_sites_with_one_file_name_at_once_get_a_name_each():
    files = [written(simulate(days=40, seed=seed), f"site{seed}/lake.csv") for seed in (0, 1)]
    names = {summary["model_name"] for summary in at_once(*((file, GOOD) for file in files))}
    assert len(names) == 2 and "nee-lake" in names


def test_the_documented_retraining_leaves_a_champion_that_has_learned_a_change_that_no_input_shows():
    record = simulate(days=5 * 365, seed=1).replace(-9999, np.nan).drop(columns="TIMESTAMP_END")[::8]
    year = record["TIMESTAMP_START"].astype(str).str[:4].astype(int)
    record.loc[year >= 2024, "FC"] += 8
    keys = {"inputs": GOOD, "history": 1, **QUICK, "models": ["boosting"], "repeats": 1}
    fluxml.run("nee", written(record[year < 2024], "US-Tw3.csv"), registry={"name": "alfalfa"}, **keys)
    later = record[year == 2025]

    def bias():
        predicted = fluxml.load_model("models:/alfalfa@champion").predict(later)["predicted"]
        return (predicted - later["FC"].to_numpy()).mean()

    before = bias()
    manual = (ROOT / "docs/monitoring.md").read_text()
    script = re.search(r"\$ cat retrain.sh\n(.*?)^\$", manual, re.S | re.M)[1]
    options = " ".join(f"'--set={key}={json.dumps(value)}'" for key, value in keys.items())
    script = script.replace("tower.csv", written(record[year < 2025], "US-Tw3.csv"))
    script = script.replace("run nee", f"run nee {options}").replace("nee-US-Tw3", "alfalfa")
    subprocess.run(["sh", "-c", script], env=environment(), check=True)
    assert champion("alfalfa") == 2 and bias() - before == pytest.approx(8, abs=1.5)
    assert not monitor("models:/alfalfa@champion", [written(later, "US-Tw3.csv")]).summary["drifted"]
