"""From predictions for target rows to their calibrated distributions."""

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import BOUNDS, MIN_STRATUM, Conformal, conformal_quantile
from fluxml.pipeline.task import MISSING_INPUTS, SUSPECT_INPUT, Task

# Where validation rows lack inputs too seldom to tell: the most that holes made on two rivers called for.
UNCALIBRATED = 1.5


def with_prediction(
    target_rows: pd.DataFrame, predicted: np.ndarray, spread: np.ndarray | None
) -> pd.DataFrame:
    """Cells with their prediction. A model's own `spread`, as repeats × target rows, replaces the task's scale."""
    scale = target_rows["scale"] if spread is None else np.sqrt(np.mean(spread**2, axis=0))
    return target_rows.assign(predicted=predicted, scale=scale * target_rows["unit"] * target_rows["doubt"])


def calibrate(task: Task, rows: pd.DataFrame) -> Conformal:
    """Rows that lack an input are calibrated apart: their intervals are widened until they cover as the others do."""
    observed, predicted, scale = (rows[name].to_numpy() for name in ("observed", "predicted", "scale"))
    intervals = Conformal.fit(
        observed, predicted, rows["stratum"], scale, task.interval_bins, task.skewed_errors
    )
    lacking = rows[rows["flag"].isin([MISSING_INPUTS, SUSPECT_INPUT]) & ~rows["whole"]]
    factor = UNCALIBRATED
    if len(lacking) >= MIN_STRATUM:
        error = (lacking["observed"] - lacking["predicted"]).to_numpy()
        lower, upper = (
            intervals.quantiles(*_described(lacking))[:, BOUNDS].T - lacking["predicted"].to_numpy()
        )
        room = np.where(error > 0, upper, -lower)
        factor = max(1.0, conformal_quantile(np.abs(error) / np.where(room > 0, room, np.inf)))
    widening = {MISSING_INPUTS: factor, SUSPECT_INPUT: max(factor, UNCALIBRATED)}
    return intervals.model_copy(update={"widening": widening})


def quantiles(intervals: Conformal, rows: pd.DataFrame) -> np.ndarray:
    predicted, stratum, scale = _described(rows)
    factors = np.array([intervals.widening.get(flag, 1) for flag in rows["flag"].cat.categories])
    values = intervals.quantiles(
        predicted, stratum, scale * np.where(rows["whole"], 1, factors[rows["flag"].cat.codes])
    )
    return values.clip(rows["floor"].to_numpy()[:, None], rows["ceiling"].to_numpy()[:, None])


def _described(rows: pd.DataFrame) -> tuple[np.ndarray, pd.Series, np.ndarray]:
    return rows["predicted"].to_numpy(), rows["stratum"], rows["scale"].to_numpy()
