"""Models and tasks from another package."""

import json
import os
import re
from pathlib import Path

import pandas as pd

from tests.support import ROOT, fluxml, python


def installed(folder, code, entry_points):
    """The environment in which `code` is the package `my_package`."""
    metadata = folder / "site" / "my_package-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata.parent / "my_package.py").write_text(code)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: my-package\nVersion: 1.0\n")
    (metadata / "top_level.txt").write_text("my_package\n")
    (metadata / "entry_points.txt").write_text(entry_points)
    return {"PYTHONPATH": f"{ROOT}{os.pathsep}{metadata.parent}"}


def test_the_manuals_model_works_in_run_and_sweep_by_entry_point(tower_file, tmp_path):
    manual = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    code = re.search(r"### A model\n.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    path = installed(tmp_path, code, "[fluxml.models.estimate]\nneighbours = my_package:Neighbours\n")
    Path("space.yaml").write_text("k: {type: int, low: 2, high: 30}")
    options = [
        "--data",
        tower_file,
        "--set",
        "inputs=[LE,H]",
        "--set",
        "analyses={}",
        "--set",
        "baselines=[ridge]",
    ]

    fluxml("run", "nee", "--models", "neighbours", "--out", "run", *options, **path)
    fluxml(
        "sweep",
        "nee",
        "--model",
        "neighbours",
        "--space",
        "space.yaml",
        "--trials",
        2,
        "--out",
        "sweep",
        *options,
        **path,
    )
    for folder in ("run", "sweep"):
        assert json.loads(Path(folder, "summary.json").read_text())["best_model"] == "neighbours"
    assert all("my-package==1.0" in file.read_text() for file in Path("mlruns").rglob("requirements.txt"))


def test_the_numerical_packages_import_without_mlflow_or_ray():
    code = """
import importlib, pkgutil, sys
sys.modules["mlflow"] = sys.modules["ray"] = None
for name in "report evaluation tower pipeline models evolution analysis store io data physics".split():
    package = importlib.import_module(f"fluxml.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"fluxml.{name}."):
        if ".migrations" not in module.name:
            print(importlib.import_module(module.name).__name__)
"""
    assert "fluxml.models.forecast.b_cm_c3d" in python("-c", code).stdout


TASK = """
import numpy as np
from fluxml.pipeline.tasks.estimate import Estimate

class Capped(Estimate):
    kind = "capped"

    cap: float = 0

    @classmethod
    def fit(cls, options, *arguments):
        fitted = super().fit(options, *arguments)
        return type(fitted)(fitted.task.model_copy(update=options.task_options), fitted.input_sets, fitted.notes)

    def decode(self, target_rows, output):
        return np.minimum(super().decode(target_rows, output), self.cap)
"""


def test_a_task_from_another_package_is_fitted_saved_and_loaded(tower_file, tmp_path):
    path = installed(tmp_path, TASK, "[fluxml.tasks]\ncapped = my_package:Capped\n")
    Path("own.yaml").write_text(
        "{task: capped, task_options: {cap: -2}, target: NEE, inputs: [LE, H], analyses: {}}"
    )
    fluxml("run", "own.yaml", "--data", tower_file, "--models", "ridge", "--out", "run", **path)
    fluxml("predict", "run", tower_file, "--out", "predicted.csv", **path)
    assert [pd.read_csv(file)["predicted"].max() for file in ("run/predictions.csv", "predicted.csv")] == [
        -2,
        -2,
    ]
