"""How MLflow loads a logged predictor: this module is the pyfunc's `loader_module`."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.pipeline.predictor import Predictor


class PyfuncModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Takes rows with the columns of a raw file, as a frame or anything that makes one."""
        return self.predictor.predict_frame(pd.DataFrame(model_input))

    def get_raw_model(self) -> Predictor:
        return self.predictor


def _load_pyfunc(path: str) -> PyfuncModel:
    carried = Path(path).parents[1] / "code"  # MLflow has put a version 1 model's copy of fluxml on the path
    if not Path(__file__).is_relative_to(carried):
        sys.path[:] = [entry for entry in sys.path if Path(entry) != carried]
    return PyfuncModel(Predictor.load(Path(path)))
