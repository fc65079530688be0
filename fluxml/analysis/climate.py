"""Long-term means, tendencies and cumulative anomalies of a station record, and interpolation between stations."""

import numpy as np
import pandas as pd
from scipy import stats

MONTHS = range(1, 13)
MIN_YEARS = 5


def monthly_means(time: pd.DatetimeIndex, values: np.ndarray, step_seconds: float) -> pd.DataFrame:
    """Years × months of one series. A month with under half of its values is NaN."""
    months = pd.Series(values, time).groupby(time.to_period("M")).agg(["mean", "count"])
    enough = months["count"] * step_seconds >= months.index.days_in_month * 86400 / 2
    means = months["mean"].where(enough).set_axis([months.index.year, months.index.month])
    return means.unstack().reindex(columns=MONTHS)


def mean_over(monthly: pd.DataFrame, months: list[int] | range = MONTHS) -> pd.Series:
    """Each row's mean over some months, weighted by their days. It is NaN if one is missing, as gaps
    in one season would otherwise shift it."""
    days = np.array([pd.Period(year=2001, month=month, freq="M").days_in_month for month in months])
    return monthly[list(months)] @ (days / days.sum())


def cumulative_anomaly(values: pd.Series) -> pd.Series:
    return (values - values.mean()).cumsum()


def tendency(annual: pd.Series) -> dict[str, float]:
    """Ten times the least-squares slope over the years, with its 95 % interval and p-value."""
    annual = annual.dropna()
    line = stats.linregress(annual.index, annual)
    margin = stats.t.ppf(0.975, len(annual) - 2) * line.stderr
    rate, lower, upper = 10 * (line.slope + np.array([0, -margin, margin]))
    return {"change a decade": rate, "lower": lower, "upper": upper, "p": line.pvalue}


def inverse_distance(stations: np.ndarray, values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Means weighted by 1 / distance². Stations and places have longitude and latitude on their last axis."""
    squeeze = [np.cos(np.radians(stations[:, 1].mean())), 1]
    weights = 1 / ((((places[..., None, :] - stations) * squeeze) ** 2).sum(axis=-1) + 1e-18)
    return weights @ values / weights.sum(axis=-1)
