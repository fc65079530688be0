"""A tower's filler as a folder in MLflow's model format. This module is also its pyfunc's `loader_module`."""

import platform
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.folders import MODEL
from fluxml.io.read import frame_to_table
from fluxml.tower.options import FillOptions
from fluxml.tower.saving import MANIFEST, TowerFiller
from fluxml.tower.whole_tower import fill_tower, screen_tower
from fluxml.tracking.model_folder import _fetched, _wheel, versions

DATA = "data/filler"


def save_filler(filler: TowerFiller, folder: Path) -> None:
    filler.save(folder / DATA)
    lines = [
        *(f"{name}=={version}" for name, version in versions().items()),
        f"wheels/{_wheel(folder / 'wheels').name}",
    ]
    (folder / "requirements.txt").write_text("\n".join(lines))
    environment = {"python": platform.python_version(), "dependencies": ["-r requirements.txt"]}
    (folder / "python_env.yaml").write_text(yaml.safe_dump(environment | {"build_dependencies": ["pip"]}))
    flavor = {"loader_module": __name__, "data": DATA, "env": {"virtualenv": "python_env.yaml"}}
    about = {"task": "fill", "targets": list(filler.fillers), "site": filler.identity.model_dump(mode="json")}
    described = {
        "flavors": {"python_function": flavor | {"python_version": environment["python"]}},
        "metadata": about,
        "model_uuid": uuid.uuid4().hex,
    }
    (folder / "MLmodel").write_text(yaml.safe_dump(described))


def load_filler(uri: str) -> TowerFiller:
    """From a model's folder, the result folder that holds it, or any MLflow address."""
    with TemporaryDirectory() as scratch:
        root = Path(uri) if Path(uri).is_dir() else _fetched(uri, scratch)
        for folder in (root / DATA, root / MODEL / DATA):
            if (folder / MANIFEST).is_file():
                return TowerFiller.load(folder)
    raise InputError(
        f"{uri} holds no gap filler. Use the folder or the model_uri of a run of 'fluxml gapfill'."
    )


class PyfuncFiller:
    def __init__(self, filler: TowerFiller) -> None:
        self.filler = filler

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """From rows with the columns of a raw file to those of filled.csv."""
        settings = FillOptions.parse(self.filler.keys)
        table = frame_to_table(
            pd.DataFrame(model_input), self.filler.layout, utc_offset=settings.site.utc_offset
        )
        self.filler.check(table, settings)
        return fill_tower(screen_tower(table, settings), Executor(), fillers=self.filler.fillers).filled


def _load_pyfunc(path: str) -> PyfuncFiller:
    return PyfuncFiller(TowerFiller.load(Path(path)))
