"""From predictions for target rows to their calibrated distributions."""

import numpy as np
import pandas as pd

from fluxml.analysis.intervals import BOUNDS, MIN_STRATUM, Conformal, conformal_quantile
from fluxml.data.table import are_annual
from fluxml.pipeline.target_rows import MISSING_INPUTS, SUSPECT_INPUT
from fluxml.pipeline.task import Task

# Where validation rows lack inputs too seldom to tell: the most that holes made on two rivers called for.
UNCALIBRATED = 1.5
ENOUGH_YEARS = 9  # with fewer, the chance that the next year is the worst of all is over a tenth


def with_prediction(
    target_rows: pd.DataFrame, predicted: np.ndarray, spread: np.ndarray | None
) -> pd.DataFrame:
    """The rows with their prediction. A model's own `spread`, as repeats × target rows, replaces the task's scale."""
    scale, unit, doubt = (target_rows[name].to_numpy() for name in ("scale", "unit", "doubt"))
    scale = scale if spread is None else np.sqrt(np.mean(spread**2, axis=0))
    return target_rows.assign(predicted=predicted, scale=scale * unit * doubt)


def calibrate(task: Task, rows: pd.DataFrame) -> Conformal:
    """Rows that lack an input are calibrated apart: their intervals are widened until they cover as the others do."""
    by_years = are_annual(rows["time"]) and rows["series"].nunique() > 1
    pooled = _even_years(rows) if by_years else rows
    observed, predicted, scale = (pooled[name].to_numpy() for name in ("observed", "predicted", "scale"))
    skewed = task.skewed_errors and not by_years  # a few years' luck would pass for skew
    intervals = Conformal.fit(observed, predicted, pooled["stratum"], scale, task.interval_bins, skewed)
    lacking = rows[rows["flag"].isin([MISSING_INPUTS, SUSPECT_INPUT]) & ~rows["whole"]]
    factor = UNCALIBRATED
    if len(lacking) >= MIN_STRATUM:
        factor = max(1.0, conformal_quantile(needed_factors(intervals, lacking)))
    widening = {MISSING_INPUTS: factor, SUSPECT_INPUT: max(factor, UNCALIBRATED)}
    return intervals.model_copy(update={"widening": widening})


def needed_factors(intervals: Conformal, rows: pd.DataFrame) -> np.ndarray:
    """The factor on each row's interval with which it would just have covered the observation."""
    predicted = rows["predicted"].to_numpy()
    error = rows["observed"].to_numpy() - predicted
    lower, upper = _unbounded(intervals, rows)[:, BOUNDS].T - predicted
    room = np.where(error > 0, upper, -lower)
    return np.abs(error) / np.where(room > 0, room, np.inf)


def quantiles(intervals: Conformal, rows: pd.DataFrame) -> np.ndarray:
    return _unbounded(intervals, rows).clip(
        rows["floor"].to_numpy()[:, None], rows["ceiling"].to_numpy()[:, None]
    )


def _unbounded(intervals: Conformal, rows: pd.DataFrame) -> np.ndarray:
    flags = rows["flag"].cat
    factors = np.array([intervals.widening.get(flag, 1) for flag in flags.categories.tolist()])
    scale = rows["scale"].to_numpy() * np.where(rows["whole"].to_numpy(), 1, factors[flags.codes.to_numpy()])
    return intervals.quantiles(rows["predicted"].to_numpy(), rows["stratum"], scale)


def _even_years(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows in which each year weighs the same, and the worst one stands for the coming year as well.

    A bad year hits all series at once, so it is the years that are exchangeable, and not the rows.
    With too few of them, the worst one stands for all.
    """
    rows = rows.assign(size=(rows["observed"] - rows["predicted"]).abs() / rows["scale"]).sort_values("size")
    even = []
    for _, stratum in rows.groupby("stratum", observed=True):
        sizes = stratum["size"].to_numpy()
        years = [places for _, places in sorted(stratum.groupby("time").indices.items())]
        count = round(len(stratum) / len(years))
        worst = max(years, key=lambda year: np.nanmean(sizes[year]))
        years = [*years, worst] if len(years) >= ENOUGH_YEARS else [worst] * len(years)
        drawn = [year[((np.arange(count) + 0.5) * len(year) / count).astype(int)] for year in years]
        even.append(stratum.iloc[np.concatenate(drawn)])
    return pd.concat(even)
