"""How long a signal takes from one station to the next."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fluxml.analysis.information import mic

MIC_POINTS = 1000
MIN_PAIRS = 10


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    x, y = x - x.mean(), y - y.mean()
    norm = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / norm) if norm else float("nan")


def thinned_mic(x: np.ndarray, y: np.ndarray) -> float:
    """MIC falls with the number of points, so every lag gets the same number."""
    kept = np.linspace(0, len(x) - 1, min(len(x), MIC_POINTS)).astype(int)
    return mic(x[kept], y[kept])


def lagged(
    upstream: np.ndarray,
    downstream: np.ndarray,
    lags: Sequence[int],
    measure: Callable[[np.ndarray, np.ndarray], float] = pearson,
) -> np.ndarray:
    """The measure between upstream at t and downstream at t + lag, over the pairs that are present."""
    values = np.full(len(lags), np.nan)
    for index, lag in enumerate(lags):
        length = max(len(upstream) - abs(lag), 0)
        x, y = upstream[max(-lag, 0) :][:length], downstream[max(lag, 0) :][:length]
        both = np.isfinite(x) & np.isfinite(y)
        if both.sum() >= MIN_PAIRS:
            values[index] = measure(x[both], y[both])
    return values


def changes(values: np.ndarray) -> np.ndarray:
    """One-step differences, with the extreme thousandths clipped so that a spike cannot set a lag."""
    steps = np.diff(values)
    return steps.clip(*np.nanquantile(steps, [0.001, 0.999])) if np.isfinite(steps).any() else steps


def travel_time(upstream: np.ndarray, downstream: np.ndarray, cap: int) -> tuple[float, float]:
    """The lag in steps at which two series of changes agree best, and their correlation there.

    A parabola through the peak resolves fractions of a step. The lag is negative if the names are
    the wrong way round.
    """
    curve = np.nan_to_num(lagged(upstream, downstream, range(-cap, cap + 1)))
    peak = int(curve.argmax()) if curve.any() else cap
    offset = 0.0
    if 0 < peak < 2 * cap and (bend := curve[peak - 1] - 2 * curve[peak] + curve[peak + 1]):
        offset = (curve[peak - 1] - curve[peak + 1]) / (2 * bend)
    return peak - cap + offset, float(curve[peak])


def arrival_times(levels: pd.DataFrame, cap: int) -> pd.Series:
    """When a wave reaches each station (column), in steps after the first; earliest first.

    The times fit the travel times between each station and its best-correlated partners, with
    more weight on closer agreement.
    """
    steps = [changes(levels[name].to_numpy()) for name in levels]
    likeness = (
        pd.DataFrame(np.column_stack(steps)).rolling(cap, min_periods=1).mean().corr().fillna(0).to_numpy()
    )
    pairs = {
        tuple(sorted((a, int(b)))) for a, row in enumerate(likeness) for b in np.argsort(-row)[:6] if a != b
    }
    system, lags = np.zeros((len(pairs), len(steps))), np.zeros(len(pairs))
    for row, (a, b) in enumerate(sorted(pairs)):
        lag, agreement = travel_time(steps[a], steps[b], cap)
        weight = max(agreement, 0) ** 2
        system[row, [a, b]], lags[row] = (-weight, weight), weight * lag
    times = np.linalg.lstsq(system, lags)[0]
    return pd.Series(times - times.min(), index=levels.columns).sort_values(kind="stable")


def lag_curves(upstream: np.ndarray, downstream: np.ndarray, cap: int) -> pd.DataFrame:
    """Pearson's r and MIC at each lag from 0 to `cap`, for the raw series and for their changes."""
    forms = {"raw": (upstream, downstream), "differenced": (changes(upstream), changes(downstream))}
    return pd.DataFrame(
        {
            f"{name}, {form}": lagged(*pair, range(cap + 1), measure)
            for form, pair in forms.items()
            for name, measure in {"Pearson": pearson, "MIC": thinned_mic}.items()
        }
    )
