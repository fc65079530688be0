import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml

from fluxml.studies.loading import built_in_studies, load_study
from fluxml.tracking.store import connect
from tests.support import ROOT, python

QUICK = [
    "-P",
    "repeats=1",
    "-P",
    "analyses={}",
    "-P",
    "inputs=[LE, H]",
    "-P",
    "params.tcn={epochs: 1, channels: 8}",
]


@pytest.mark.parametrize(
    ("project", "choice", "model"),
    [(".", ["-P", "models=ridge"], "ridge"), ("projects/nee", ["-e", "tcn"], "tcn")],
)
def test_mlflow_runs_the_project_from_the_callers_folder(tower_file, project, choice, model):
    options = ["--env-manager", "local", "-P", f"data={tower_file.name}", "-P", "out=out", *choice, *QUICK]
    python("-m", "mlflow", "run", ROOT / project, *options)
    summary = json.loads(Path("out/summary.json").read_text())
    run = connect().get_run(summary["run_id"])
    assert (summary["best_model"], run.info.status) == (model, "FINISHED")
    assert run.data.tags["mlflow.project.backend"] == "local"


@pytest.mark.parametrize("name", built_in_studies())
def test_each_model_of_a_study_has_an_entry_point(name):
    entry_points = yaml.safe_load((ROOT / "projects" / name / "MLproject").read_text())["entry_points"]
    for model in load_study(name).models:
        assert f"run {name} --models {model} " in entry_points[model]["command"]


def test_the_projects_environment_has_every_dependency_at_its_tested_version():
    def named(requirements):
        return {re.match(r"[\w-]+", line).group().lower(): line for line in requirements}

    wanted = named(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    pinned = named((ROOT / "constraints.txt").read_text().splitlines()[1:])
    listed = named(yaml.safe_load((ROOT / "python_env.yaml").read_text())["dependencies"])
    assert {k: v.split("==")[1] for k, v in listed.items()} == {k: pinned[k].split("==")[1] for k in wanted}
