"""A forecast's flag and the limits on it, from what the screens have found."""

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.data.network import upstream
from fluxml.pipeline.panel import Origins
from fluxml.pipeline.ranges import FAR, doubt_of
from fluxml.pipeline.screening import Checks
from fluxml.pipeline.task import flag_codes

WITHOUT_NEIGHBOUR = 1.2  # a gauge taken out upstream made errors up to a tenth larger on two rivers


def forecast_states(
    x: ForecastWindows, origins: Origins, checks: Checks, short: np.ndarray, future: list[int]
) -> dict[str, np.ndarray]:
    """What is wrong with the inputs of each forecast, and the doubt that follows from it.

    A forecast depends on its own station's variables, and on those of the nearest stations upstream.
    `future` are the positions of the variables that are known ahead.
    """
    own = np.s_[..., : x.targets]
    known = np.s_[..., future]
    sources = upstream(x.places)
    horizon = x.future.shape[1]

    def worst(values: np.ndarray, stations: list[list[int]], ahead: bool = False) -> np.ndarray:
        """For each station, the largest value of any variable at these stations, at the origin or ahead."""
        windows = origins.windows(values, 1, horizon) if ahead else origins.windows(values, 0, 1)
        each = np.nan_to_num(windows).max(axis=(1, 3), initial=0)
        return np.stack([each[:, some].max(axis=1, initial=0) for some in stations], 1)[:, None, :, None]

    itself = [[station] for station in range(len(sources))]
    near = [[station, *above] for station, above in enumerate(sources)]
    recent = checks.recent_excess(x.present.shape[1])
    beyond = np.maximum(worst(recent, near), worst(checks.excess[known], itself, ahead=True))
    suspect = worst(checks.suspect, near) + worst(checks.suspect[known], itself, ahead=True) > 0
    silent = worst(checks.silent[own], sources) > 0
    unknown = ~x.present[:, -1:][own] | np.isnan(x.future).any(axis=3, keepdims=True)
    age = x.present[:, ::-1][own].argmax(axis=1, keepdims=True) * checks.active
    lead = np.arange(1, horizon + 1)[:, None, None]
    return {
        "flag": flag_codes(suspect, unknown | silent, beyond > FAR, short),
        "whole": ~(unknown | short),
        # From a stale value, the lead is in effect longer.
        "doubt": doubt_of(beyond) * (1 + age / lead) * np.where(suspect | silent, WITHOUT_NEIGHBOUR, 1),
        "margin": checks.span[origins.member][:, None][own] * (1 + worst(recent[own], near)),
    }
