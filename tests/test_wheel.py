"""What a wheel and a logged model carry, away from the checkout."""

import re
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fluxml.data.simulated.sensor import simulate
from fluxml.system import resources
from tests.support import ROOT, fluxml, python

LOAD = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
import mlflow, pandas
rows = mlflow.pyfunc.load_model(sys.argv[1]).predict(pandas.read_csv("node.csv"))
print(rows["predicted"].count(), sys.modules["fluxml"].__file__)
"""


def installed_with(names):
    """These packages and all that pip installs for them."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def test_what_a_user_keeps_among_the_projects_stays_out_of_a_copy(monkeypatch):
    own = {"fluxml/a.py", "projects/nee/study.yaml", "search_spaces/forecast/bp.yaml"}
    for name in own | {
        "fluxml/.env",
        "projects/nee/.env",
        "projects/nee/tower.csv",
        "projects/mlruns/0/meta.yaml",
    }:
        Path("checkout", name).parent.mkdir(parents=True, exist_ok=True)
        Path("checkout", name).touch()
    Path("checkout/search_spaces/gone.yaml").symlink_to("nowhere")
    monkeypatch.setattr(resources, "PACKAGE", Path("checkout/fluxml"))
    copy = resources.copy_package(Path("copy"))
    copied = {str(file.relative_to(copy)) for file in copy.rglob("*") if not file.is_dir()}
    assert copied == {name.removeprefix("fluxml/") for name in own}


def test_the_wheel_runs_a_study_whose_model_needs_only_its_own_requirements(tmp_path):
    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    for folder, inside in {"fluxml": "", "projects": "projects", "search_spaces": "search_spaces"}.items():
        for file in (ROOT / folder).rglob("*"):
            assert (
                "__pycache__" in file.parts
                or Path("site/fluxml", inside, file.relative_to(ROOT / folder)).exists()
            )

    simulate(days=3).to_csv("node.csv", index=False)
    small = ["--set=repeats=1", "--set=analyses={}", "--set=params.ga_bp={generations: 2, hidden: 3}"]
    fluxml("run", "co2", "--data", "node.csv", "--models", "ga_bp", *small, PYTHONPATH=str(tmp_path / "site"))

    (listed,) = tmp_path.glob("mlruns/**/requirements.txt")
    own = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    absent = installed_with(Requirement(line).name for line in own) - installed_with(
        re.findall(r"(.+)==", listed.read_text())
    )
    owners = metadata.packages_distributions()
    blocked = [module for module, names in owners.items() if set(map(canonicalize_name, names)) <= absent]
    assert {"ray", "optuna", "typer"} <= set(blocked)
    carried = listed.read_text().splitlines()[-1]
    python(
        "-m",
        "pip",
        "install",
        "--no-index",
        "--target",
        tmp_path / "bare",
        carried,
        cwd=listed.parent,
        PYTHONPATH="",
    )
    count, code = python(
        "-c", LOAD, listed.parent, *blocked, PYTHONPATH=str(tmp_path / "bare")
    ).stdout.split()
    assert int(count) == 3 * 288 and Path(code).is_relative_to(tmp_path / "bare")
