"""What travels to a Ray cluster with an MLflow project: fluxml itself, the input files and the order.

On the cluster, `python -m fluxml.tracking.shipping` carries the order out. Users' text is thus no
part of the job's command, and the run's id reaches neither the workers nor Ray's own processes.
"""

import importlib.util
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from mlflow.projects.utils import load_project

from fluxml.errors import InputError
from fluxml.system.resources import copy_package

COMMAND = f"python -m {__spec__.name}"
PARCEL = "fluxml_parcel"
ORDER = "order.json"
# In fluxml's projects, this parameter is the caller's folder.
FOLDER = "folder"
# Text parameters that may name a file in that folder.
FILE_PARAMETERS = ("study", "data", "space")
STUDY_FILES = "data.files"


@dataclass
class Parcel:
    """`parameters` name each of `files` by its place in the parcel."""

    parameters: dict[str, Any]
    files: dict[str, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, declared: Mapping[str, Any], given: Mapping[str, Any]) -> "Parcel":
        """What names no file here is left as it is: it may name one on the cluster."""
        defaults = {name: each.default for name, each in declared.items() if each.default is not None}
        parcel = cls(defaults | dict(given))
        values = parcel.parameters
        for name, each in declared.items():
            if each.type == "path" and name != FOLDER:
                values[name] = parcel._packed(Path.cwd(), values[name])
        if FOLDER in declared:
            folder = Path(values[FOLDER])
            if not values.get("data") and (files := _study_files(folder, values)):
                values[STUDY_FILES] = json.dumps([parcel._packed(*file) for file in files])
            for name in filter(values.get, FILE_PARAMETERS):
                file, mark, station = values[name].partition("?")  # a station store's file takes a query
                if (folder / Path(file).expanduser()).is_file():
                    values[name] = parcel._packed(folder, file) + mark + station
            values[FOLDER] = "."
            if "out" in values:
                values["out"] = ""
        return parcel

    def _packed(self, folder: Path, text: str) -> str:
        path = folder / Path(text).expanduser()
        if "://" in text or not path.exists():
            return text
        place = f"inputs/{len(self.files)}/{path.absolute().name}"
        self.files[place] = path
        if (recent := Path(f"{path}-wal")).exists():  # the newest rows of a SQLite file
            self.files[f"{place}-wal"] = recent
        return place

    @property
    def size(self) -> int:
        paths = [each for path in self.files.values() for each in (path, *path.rglob("*"))]
        return sum(path.stat().st_size for path in paths if path.is_file())

    def write(self, stage: Path, project: str, entry_point: str, environment: Mapping[str, str]) -> list[str]:
        """Fill the empty folder `stage`, and return the Python packages in it that Ray is to ship."""
        code = copy_package(stage)
        parcel = stage / PARCEL
        parcel.mkdir()
        (parcel / "__init__.py").touch()
        for place, path in self.files.items():
            (parcel / place).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if path.is_dir() else shutil.copyfile
            copy(path, parcel / place)
        order = {
            "project": project,
            "entry_point": entry_point,
            "parameters": self.parameters,
            "environment": environment,
        }
        (parcel / ORDER).write_text(json.dumps(order, default=str))
        return [str(code), str(parcel)]


def _study_files(folder: Path, values: Mapping[str, Any]) -> list[tuple[Path, str]]:
    """The entries of the key data.files, each with the folder that it starts from."""
    study = folder / values.get("study", "")
    try:
        if STUDY_FILES in values:
            files = yaml.safe_load(values[STUDY_FILES])
        elif study.is_file():
            folder = study.parent
            files = (yaml.safe_load(study.read_bytes()).get("data") or {}).get("files")
        else:
            return []
    except (AttributeError, yaml.YAMLError) as failure:
        raise InputError(
            f"The study's data.files cannot be read: {failure}. Check it with 'fluxml run'."
        ) from None
    if not isinstance(files, list):
        files = [files] if files else []
    return [(folder, str(file)) for file in files]


def carry_out() -> None:
    """Become the entry point's command, as MLflow's local backend would run it."""
    spec = importlib.util.find_spec(PARCEL)
    assert spec and spec.origin
    parcel = Path(spec.origin).parent
    order = json.loads((parcel / ORDER).read_text())
    project = Path(order["project"]).absolute()
    os.chdir(parcel)  # parameters of the type `path` are taken from here
    entry_point = load_project(str(project)).get_entry_point(order["entry_point"])
    command = entry_point.compute_command(order["parameters"], tempfile.mkdtemp(dir=parcel))
    os.chdir(project)
    os.execvpe("bash", ["bash", "-c", command], os.environ | order["environment"])


if __name__ == "__main__":
    carry_out()
