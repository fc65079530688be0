"""A second run costs nothing that the first has made, and reuses nothing that has gone stale."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import fluxml
from fluxml.data.simulated.tower import simulate
from fluxml.errors import StorageError
from fluxml.models.estimate.ridge import Ridge
from fluxml.tracking.store import connect
from tests import support
from tests.execution.stage import fits, kill_tree, puppet, with_puppet  # noqa: F401

QUICK = {"models": ["ridge"], "inputs": ["LE", "H"], "analyses": {}}
SITES = ["XX-Aaa", "XX-Bbb", "XX-Ccc"]


def snapshot(folder):
    files = [file for file in Path(folder).rglob("*") if file.is_file() and "/." not in str(file)]
    return {file: file.read_bytes() for file in files}


@contextmanager
def killed_at_its_end(words, **extra):
    with subprocess.Popen(
        [sys.executable, "-m", "fluxml", *words], env=support.environment(**extra)
    ) as process:
        yield
        kill_tree(process.pid)
        assert process.wait() == -signal.SIGKILL


def test_each_keeps_the_old_results_when_killed_and_then_resumes(puppet):  # noqa: F811
    Path("towers").mkdir()
    for seed, name in enumerate(SITES):
        simulate(days=20, seed=seed).to_csv(f"towers/{name}.csv", index=False)
    words = ["run", "nee", "--each", "--data=towers", "--out=out", "--models=puppet", "--set=inputs=[LE]"]
    words += ["--set=analyses={}", f"--set=params.puppet.stage={Path.cwd()}"]
    support.fluxml(*words, **with_puppet(puppet))
    before, whole_run = snapshot("out"), len(fits(1))

    (hold := Path(f"hold-{whole_run * 5 // 3}")).touch()
    with killed_at_its_end(words, **with_puppet(puppet)):
        fits(whole_run * 5 // 3 + 1)
    assert snapshot("out").keys() == before.keys() and snapshot("out") == before

    hold.unlink()
    support.fluxml(*words, **with_puppet(puppet))
    assert len(fits(1)) == 2 * whole_run + 1
    for name in SITES:
        summary = json.loads(Path("out", name, "summary.json").read_text())
        assert summary["model_uri"] == f"models:/nee-{name}/2"
        assert connect().get_run(summary["run_id"]).data.metrics["test_rmse"]
    assert len(connect().search_model_versions()) == 2 * len(SITES)


def test_a_run_that_is_killed_while_it_registers_is_not_registered_twice(tower_file):
    words = ["run", "nee", f"--data={tower_file}", "--models=ridge", "--set=inputs=[LE]", "--set=analyses={}"]
    script = (
        "import os, fluxml.cli as c, fluxml.tracking.gate as g; g.gate = lambda *_: os._exit(9); c.main()"
    )
    support.python("-c", script, *words, status=9)
    assert "models:/nee-XX-Sim/1  (@challenger, @champion)" in support.fluxml(*words).stdout
    assert len(connect().search_model_versions()) == 1


def test_a_locked_file_leaves_both_runs_whole(tower_file, monkeypatch):
    fluxml.run("nee", tower_file, out="out", **QUICK)
    before = snapshot("out")

    def locked(call):
        def refusing(*paths, **options):
            if Path("out/scores.csv") in map(Path, paths):  # as Windows treats a file that Excel has open
                raise PermissionError(13, "Permission denied", "out/scores.csv")
            return call(*paths, **options)

        return refusing

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, locked(getattr(os, name)))
    with pytest.raises(StorageError) as failure:
        fluxml.run("nee", tower_file, out="out", **QUICK | {"inputs": ["TA"]})
    assert snapshot("out").keys() == before.keys() and snapshot("out") == before
    assert "scores.csv may be open in another program" in str(failure.value)
    elsewhere = Path(str(failure.value).partition("They are in ")[2].partition(" instead")[0])
    summary = json.loads((elsewhere / "summary.json").read_text())
    assert fluxml.load_model(summary["model_uri"]).predictor.task.inputs == ["TA"]
    assert (elsewhere / "report.html").exists() and len(connect().search_model_versions()) == 1


STEP = """
from fluxml.pipeline.step import Step

class Scale(Step):
    def apply(self, table, site):
        return table.with_variable("LE", {} * table.values("LE"), table.variables["LE"])
"""


@pytest.mark.parametrize("each", [[], ["--each"]])
def test_no_fit_is_reused_after_a_plug_in_step_has_been_edited(puppet, each):  # noqa: F811
    with (puppet / "puppet-1.0.dist-info/entry_points.txt").open("a") as file:
        file.write("[fluxml.steps]\nscale = scale:Scale\n")
    (puppet / "scale.py").write_text(STEP.format("1"))
    sites = SITES[: 1 + len(each)]
    pd.concat(simulate(days=20).assign(site=name) for name in sites).to_csv("tower.csv", index=False)
    words = [
        "run",
        "nee",
        *each,
        "--data=tower.csv",
        "--out=out",
        "--models=ridge,puppet",
        "--set=inputs=[LE]",
    ]
    words += ["--set=analyses={}", "--set=prepare=[scale]", f"--set=params.puppet.stage={Path.cwd()}"]
    Path(f"hold-{2 * len(each)}").touch()
    with killed_at_its_end(words, **with_puppet(puppet)):
        fits(2 * len(each) + 1)
    Path(f"hold-{2 * len(each)}").unlink()

    (puppet / "scale.py").write_text(STEP.format("-20.0 + 0 * table.values('H') - 1"))
    support.fluxml(*words, **with_puppet(puppet))
    folder = Path("out", *sites[: len(each)])
    support.fluxml("predict", folder, "tower.csv", "--out=saved.csv", **with_puppet(puppet))
    reported = pd.read_csv(folder / "predictions.csv").query("model == 'ridge'")
    both = reported.merge(pd.read_csv("saved.csv"), on=["time", "series", "model"])
    assert len(both) == len(reported)
    assert both["predicted_x"].to_numpy() == pytest.approx(both["predicted_y"], abs=1e-3)


TRACKED = """
import os, sys
before = dict(os.environ)
import fluxml
result = fluxml.run("nee", sys.argv[1], models=["ridge"], inputs=["LE"], analyses={})
fluxml.load_model(result.summary["model_uri"])
print(*(name for name in {*before, *os.environ} if name.startswith("MLFLOW") and before.get(name) != os.getenv(name)))
print("mlflow" in sys.modules, result.summary["run_id"])
"""


def test_a_tracked_call_leaves_mlflows_variables_alone(tower_file):
    client = connect()
    run_id = client.create_run("0").info.run_id
    assert support.python("-c", TRACKED, tower_file, MLFLOW_RUN_ID=run_id).stdout.split() == ["False", run_id]


def test_a_misspelt_analysis_is_refused_without_tracking_too(tower):
    with pytest.raises(fluxml.InputError, match="Did you mean 'importance'"):
        fluxml.run("nee", tower, track=False, **QUICK | {"analyses": ["importanse"]})


def test_python_does_not_fit_a_finished_sweep_again(tower, monkeypatch):
    def sweep():
        return fluxml.sweep("nee", tower, model="ridge", trials=2, inputs=["LE", "H"], baselines=["ridge"])

    first = sweep()
    monkeypatch.setattr(Ridge, "learn", lambda *_: pytest.fail("a model was fitted"))
    again = sweep()
    assert (again.summary, again.best_model, again.verdict) == (
        first.summary,
        first.best_model,
        first.verdict,
    )
    for name in ("scores", "predictions", "trials"):
        tables = [getattr(each, name).reset_index(drop=True) for each in (again, first)]
        pd.testing.assert_frame_equal(*tables, check_dtype=False, check_categorical=False)
    pd.testing.assert_frame_equal(again.predict(tower), first.predict(tower))
    assert again.plot().axes[0].lines and "<table" in again._repr_html_()
    assert (again.save("saved") / "report.html").read_bytes() == (first.folder / "report.html").read_bytes()
