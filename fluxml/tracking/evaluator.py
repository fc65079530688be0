"""fluxml's scores as the MLflow evaluator "fluxml", for any regressor."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow import MlflowClient
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator

from fluxml.analysis.scores import scores
from fluxml.data.numbers import MISSING_CODES
from fluxml.errors import InputError
from fluxml.tracking.runs import Run


class Evaluator(ModelEvaluator):
    """Scores the rows that have both a target and a prediction, and the intervals of a fluxml model."""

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
        if not both.any():
            raise InputError(
                "No row has both a target and a prediction. Check the column named in 'targets'."
            )
        metrics = scores(observed[both], predicted[both])
        if {"lower", "upper"} <= set(columns):
            lower, upper = columns[["lower", "upper"]].to_numpy()[both].T
            metrics["coverage"] = float(np.mean((lower <= observed[both]) & (observed[both] <= upper)))
            metrics["width"] = float(np.mean(upper - lower))
        if others.get("model_id") is None:  # otherwise MLflow logs them itself, linked to the model
            Run(MlflowClient(), run_id, "").log(metrics=metrics)
        return EvaluationResult(metrics, {}, run_id)
