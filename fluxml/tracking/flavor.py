"""How MLflow loads a logged predictor: this module is the pyfunc's `loader_module`."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.request import Request

MEMBER = "member"


class RefusedInput(MlflowException, InputError):
    """MLflow's server tells its client the message of an `MlflowException`, and of no other."""


class PyfuncModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Takes rows with the columns of a raw file, as a frame or anything that makes one.

        Rows with a value under `member` are scenarios. With the parameter `report`, the one cell is a page.
        """
        try:
            return self._answer(pd.DataFrame(model_input), params or {})
        except InputError as refusal:
            raise RefusedInput(str(refusal), INVALID_PARAMETER_VALUE) from None

    def _answer(self, raw: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        predictor = self.predictor
        above = params.get("above")
        scenarios = []
        if above is not None and params.get("threshold"):
            raise InputError("Give 'above' or 'threshold', not both.")
        request = Request.parse(
            params.get("from"),
            params.get("quantiles"),
            params.get("threshold") or above,
            bool(params.get("adapt")),
        )
        if MEMBER in raw and predictor.task.future_inputs and raw[MEMBER].isna().any():
            member = raw[MEMBER]
            raw = raw.drop(columns=MEMBER)
            scenarios = [frame_to_table(rows, predictor.layout) for _, rows in raw.groupby(member)]
            raw = raw[member.isna()]
        table = frame_to_table(raw, predictor.layout)
        rows = predictor.predict(table, request, scenarios)
        if not params.get("report"):
            return rows
        from fluxml.report.sections.outlook import prediction_page

        return pd.DataFrame({"report": [prediction_page(predictor, table, rows)]})

    def get_raw_model(self) -> Predictor:
        return self.predictor


def _load_pyfunc(path: str) -> PyfuncModel:
    carried = Path(path).parents[1] / "code"  # MLflow has put a version 1 model's copy of fluxml on the path
    if not Path(__file__).is_relative_to(carried):
        sys.path[:] = [entry for entry in sys.path if Path(entry) != carried]
    return PyfuncModel(Predictor.load(Path(path)))
