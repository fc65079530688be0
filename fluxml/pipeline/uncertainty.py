"""From predictions for cells to their calibrated distributions."""

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import Conformal
from fluxml.pipeline.task import Task


def with_prediction(cells: pd.DataFrame, predicted: np.ndarray, spread: np.ndarray | None) -> pd.DataFrame:
    """Cells with their prediction. A model's own `spread`, as repeats × cells, replaces the task's scale."""
    scale = cells["scale"] if spread is None else np.sqrt(np.mean(spread**2, axis=0))
    return cells.assign(predicted=predicted, scale=scale * cells["unit"])


def calibrate(task: Task, rows: pd.DataFrame) -> Conformal:
    observed, predicted, scale = (rows[name].to_numpy() for name in ("observed", "predicted", "scale"))
    return Conformal.fit(observed, predicted, rows["stratum"], scale, task.interval_bins, task.skewed_errors)


def quantiles(intervals: Conformal, rows: pd.DataFrame) -> np.ndarray:
    values = intervals.quantiles(rows["predicted"].to_numpy(), rows["stratum"], rows["scale"].to_numpy())
    return np.maximum(values, rows["floor"].to_numpy()[:, None])
