"""fluxml's scores as the MLflow evaluator "fluxml", for any regressor."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Metric
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from fluxml.analysis.scores import scores
from fluxml.errors import InputError
from fluxml.io.read import frame_to_table
from fluxml.io.text.numbers import MISSING_CODES
from fluxml.tracking.entries import entries


class Evaluator(ModelEvaluator):
    """Scores the rows that have both a measured target and a prediction, and the intervals of a fluxml model."""

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, **others: Any) -> bool:
        return model_type == "regressor"

    def evaluate(
        self, *, dataset: Any, run_id: str, model: Any = None, predictions: str | None = None, **others: Any
    ) -> EvaluationResult:
        output = model.predict(dataset.features_data) if model else dataset.predictions_data
        columns = output if isinstance(output, pd.DataFrame) else pd.DataFrame()
        predicted = np.asarray(columns.get(predictions or "predicted", output), dtype=float).ravel()
        observed = np.asarray(dataset.labels_data, dtype=float).ravel()
        if len(observed) != len(predicted):
            raise InputError(
                f"There are {len(predicted)} predictions for {len(observed)} targets. For a forecast or several "
                "targets, evaluate the rows of predictions.csv, with targets='observed' and predictions='predicted'."
            )
        both = np.isfinite(observed) & np.isfinite(predicted) & ~np.isin(observed, MISSING_CODES)
        both &= ~_filled(dataset, observed)
        if not both.any():
            raise InputError(
                "No row has both a target and a prediction. Check the column named in 'targets'."
            )
        metrics = scores(
            observed[both], predicted[both], columns["series"][both] if "series" in columns else None
        )
        if {"lower", "upper"} <= set(columns):
            lower, upper = columns[["lower", "upper"]].to_numpy()[both].T
            metrics["coverage"] = float(np.mean((lower <= observed[both]) & (observed[both] <= upper)))
            metrics["width"] = float(np.mean(upper - lower))
        if others.get("model_id") is None:  # otherwise MLflow logs them itself, linked to the model
            MlflowClient().log_batch(
                run_id, [Metric(*point) for point in entries(metrics=metrics)["metrics"]]
            )
        return EvaluationResult(metrics, {}, run_id)


def _filled(dataset: Any, observed: np.ndarray) -> np.ndarray:
    """The rows whose target the reader takes for gap-filled, if they are those of a station's file."""
    filled = np.zeros(len(observed), dtype=bool)
    if isinstance(dataset.features_data, pd.DataFrame) and dataset.targets_name:
        with suppress(InputError):
            table = frame_to_table(dataset.features_data.assign(**{dataset.targets_name: observed}))
            marks = table.filled.get(table.find(dataset.targets_name), False) & (table.rows >= 0)
            filled[table.rows[marks]] = True
    return filled
