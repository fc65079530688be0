"""How long a signal takes from one station to the next."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from fluxml.analysis.information import mic

MIC_POINTS = 1000
MIN_PAIRS = 10
PARTNERS = 6
SPREAD = 2  # steps on either side of the travel time over which a wave is spread
LEAST_GAIN = 0.05
MOST_WATER = 1.1
MISMATCH = 0.35
UNLIKELY = 0.1
CHANCE = 40  # over the number of steps: a share that unrelated series hardly ever explain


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


def _partners(steps: list[np.ndarray], cap: int) -> set[tuple[int, int]]:
    """Each series of changes with the few that are most like it."""
    likeness = (
        pd.DataFrame(np.column_stack(steps)).rolling(cap, min_periods=1).mean().corr().fillna(0).to_numpy()
    )
    nearest = ((a, int(b)) for a, row in enumerate(likeness) for b in np.argsort(-row)[:PARTNERS] if a != b)
    return {(min(pair), max(pair)) for pair in nearest}


def outlets(levels: pd.DataFrame, cap: int, flows: bool) -> dict[str, str]:
    """The station (column) that each one flows into, where there is any.

    A link leads to a station that a wave reaches later. The one that explains the largest share of what is
    still unexplained in that station's changes is made first. So a tributary joins where the main stem
    alone leaves something over, and a station that explains too little anywhere is a river's mouth.
    Rain makes neighbouring rivers alike too. So among `flows`, a link counts by the share of the water that it
    accounts for, and for little if that is more than all, or far more than its share of the changes.
    """
    steps = [changes(levels[name].to_numpy()) for name in levels]
    centred = [np.nan_to_num(each - pd.Series(each).mean()) for each in steps]
    means = levels.mean().to_numpy()
    links = {}
    for a, b in sorted(_partners(steps, cap)):
        lag = travel_time(steps[a], steps[b], cap)[0]
        source, mouth, whole = (a, b, round(lag)) if lag >= 0 else (b, a, round(-lag))
        delays = range(max(whole - SPREAD, 0), whole + SPREAD + 1)
        links[source, mouth] = [np.pad(centred[source], (delay, 0))[: len(steps[a])] for delay in delays]

    def left_over(mouth: int, sources: list[int]) -> float:
        wanted = centred[mouth]
        if sources:
            design = np.column_stack([column for source in sources for column in links[source, mouth]])
            wanted = wanted - design @ np.linalg.lstsq(design, wanted)[0]
        return float(wanted @ wanted) + 1e-12

    def gain(source: int, mouth: int) -> float:
        known = [each for each, outlet in into.items() if outlet == mouth]
        rest = left_over(mouth, [*known, source])
        share = 1 - rest / left_over(mouth, known)
        if share < max(LEAST_GAIN, CHANCE / len(levels)):
            return 0
        if not (flows and means[mouth] > 0):
            return share
        water = means[[*known, source]].sum() / means[mouth]
        explained = 1 - rest / left_over(mouth, [])
        return share * min(water, 1) ** 2 * (1 if water < min(MOST_WATER, explained + MISMATCH) else UNLIKELY)

    into: dict[int, int] = {}
    gains = {link: gain(*link) for link in links}
    while gains:
        source, mouth = link = max(gains, key=gains.__getitem__)
        if not gains.pop(link) > 0:
            break
        end = mouth
        while end in into:
            end = into[end]
        if end != source:
            into[source] = mouth
            gains = {k: gain(*k) if k[1] == mouth else v for k, v in gains.items() if k[0] != source}
    return {levels.columns[source]: levels.columns[mouth] for source, mouth in into.items()}


def arrival_times(levels: pd.DataFrame, cap: int) -> pd.Series:
    """When a wave reaches each station (column), in steps after the first; earliest first.

    The times fit the travel times between each station and its best-correlated partners, with
    more weight on closer agreement.
    """
    steps = [changes(levels[name].to_numpy()) for name in levels]
    pairs = _partners(steps, cap)
    system = np.zeros((len(pairs), len(steps)))
    lags = np.zeros(len(pairs))
    for row, (a, b) in enumerate(sorted(pairs)):
        lag, agreement = travel_time(steps[a], steps[b], cap)
        weight = max(agreement, 0) ** 2
        system[row, [a, b]] = (-weight, weight)
        lags[row] = weight * lag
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
