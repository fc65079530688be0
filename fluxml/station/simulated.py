"""A simulated station. Its reading for a time is always the same, so sending it again is harmless."""

from datetime import datetime

import numpy as np
import pandas as pd

from fluxml.physics.humidity import saturation_pressure

INTERVAL = 60  # seconds
DAY = 86400


def simulate(start: datetime, end: datetime) -> pd.DataFrame:
    """The readings between two times with a zone: about one a minute, each up to 3 seconds late.

    CO2 builds up on calm, damp nights and falls on warm days.
    """
    first = start.timestamp()
    last = end.timestamp()
    seconds = np.arange(int(first // INTERVAL), int(last // INTERVAL) + 1) * INTERVAL
    seconds += (1.5 + _swell(seconds, 0, 60, 600)).clip(0, 3).round().astype(int)
    seconds = seconds[(seconds >= first) & (seconds < last)]
    sun = -np.cos(2 * np.pi * (seconds / DAY - 0.08))
    mean_air = 16 + 2 * _swell(seconds, 1, DAY, 9 * DAY)
    air = mean_air + 5 * sun + 0.3 * _swell(seconds, 2, 600, 9000)
    dew = np.minimum(air - 0.3, mean_air - 6.5 + _swell(seconds, 3, 9000, 4 * DAY))
    humidity = 100 * saturation_pressure(dew) / saturation_pressure(air)
    wind = np.exp(0.6 + 0.4 * sun + 0.3 * _swell(seconds, 4, 300, DAY))
    pooled = 45 / (1 + np.exp((78 - humidity) / 6)) / (0.6 + 0.3 * wind)
    values = {
        "CO2": 420 - 1.2 * (air - 16) + pooled + 2.5 * _swell(seconds, 5, 200, 9000),
        "TA": air,
        "RH": humidity,
        "WS": wind,
        "WD": (300 + 45 * _swell(seconds, 6, 900, 5 * DAY)) % 360,
    }
    return pd.DataFrame(values, pd.to_datetime(seconds, unit="s", utc=True)).round(2)


def _swell(seconds: np.ndarray, seed: int, shortest: float, longest: float, waves: int = 12) -> np.ndarray:
    """Noise of unit variance that depends on the time alone."""
    rng = np.random.default_rng(seed)
    periods = shortest * (longest / shortest) ** rng.random(waves)
    phases = 2 * np.pi * (seconds[:, None] / periods + rng.random(waves))
    return np.sqrt(2 / waves) * np.sin(phases).sum(axis=1)
