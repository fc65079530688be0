"""A tower's filler as a folder in MLflow's model format. This module is also its pyfunc's `loader_module`."""

from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.execution.executor import Executor
from fluxml.io.read import frame_to_table
from fluxml.tower.options import FillOptions
from fluxml.tower.saving import TowerFiller
from fluxml.tower.whole_tower import fill_tower, screen_tower
from fluxml.tracking.addresses import model_at
from fluxml.tracking.pyfunc_folder import read_folder, write_folder


def save_filler(filler: TowerFiller, folder: Path) -> None:
    about = {"task": "fill", "targets": list(filler.fillers), "site": filler.identity.model_dump(mode="json")}
    write_folder(filler, folder, __name__, {"metadata": about}, {})


def load_filler(uri: str) -> TowerFiller:
    hint = "Use the folder or the model_uri of a run of 'fluxml gapfill'."
    with model_at(uri) as folder:
        return read_folder(TowerFiller, folder, uri, hint)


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
