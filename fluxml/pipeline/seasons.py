"""Harvests that follow the season's weather: how such a forecast is recognised, checked and flagged."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.pipeline.panel import Origins
from fluxml.pipeline.ranges import FAR, doubt_of, excess
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Checks
from fluxml.pipeline.task import flag_codes

HISTORY = 20  # the years that make a region's level and its normal weather
NEW_EACH_YEAR = 0.5  # weather is less correlated than this with the year before; a planted area is more
IMPOSSIBLE = 3  # spans beyond the weather of all regions


def is_weather(inputs: Iterable[pd.DataFrame]) -> bool:
    """Whether most of these inputs, each given as years × series, are new each year."""
    shares = [(frame.diff() ** 2).mean().mean() / (2 * frame.var().mean() + 1e-12) for frame in inputs]
    return bool(pd.Series(shares, dtype=float).median() > 1 - NEW_EACH_YEAR)


def check_weather(checks: Checks, raw: np.ndarray, series: list[str], scales: Mapping[int, Scale]) -> None:
    """Add the findings on the variables at these positions. A region's few years say too little, so all count."""
    for index, scale in scales.items():
        mean, sd, *_ = scale.of(series)
        beyond = excess((raw[..., index] - mean) / sd, *scale.extremes or (0, 0))
        checks.suspect[..., index] = beyond > IMPOSSIBLE
        checks.excess[..., index] = np.where(beyond > IMPOSSIBLE, 0, beyond)


def season_states(
    x: ForecastWindows, origins: Origins, checks: Checks, future: list[int], scales: list[Scale]
) -> dict[str, np.ndarray]:
    """As `forecast_states`, for targets with these scales. One earlier harvest, of any year, is history enough."""
    suspect, beyond = (
        np.nan_to_num(origins.windows(values[..., future], 1, x.future.shape[1])).max(axis=3, keepdims=True)
        for values in (checks.suspect, checks.excess)
    )
    unknown = np.isnan(x.future).any(axis=3, keepdims=True)
    spans = np.stack([s.of(origins.series)[1] * np.ptp(s.extremes or (0, 0)) for s in scales], axis=-1)
    return {
        "flag": flag_codes(suspect > 0, unknown, beyond > FAR, np.zeros_like(unknown)),
        "whole": ~unknown,
        "doubt": doubt_of(beyond),
        "margin": np.where(spans > 0, spans, np.nan)[origins.member][:, None],
    }
