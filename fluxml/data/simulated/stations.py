"""Simulated daily weather at five stations, from a windy coast to dry hills."""

import numpy as np
import pandas as pd

from fluxml.data.simulated._noise import outages, red_noise
from fluxml.physics.fao56 import daylight_hours

# Latitude, longitude, elevation, and how far inland the station lies, from 0 to 1.
STATIONS = {
    "Coast": (44.2, 10.1, 5, 0.0),
    "Delta": (45.6, 10.6, 20, 0.2),
    "Plain": (44.9, 11.8, 110, 0.5),
    "Valley": (43.9, 12.9, 260, 0.8),
    "Hills": (45.4, 13.3, 620, 1.0),
}


def simulate(years: int = 10, seed: int = 0) -> pd.DataFrame:
    """Days from 2011. The stations share most of their weather, and it grows slowly warmer."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2011-01-01", f"{2010 + years}-12-31")
    n = len(time)
    day = time.day_of_year.to_numpy()
    summer = -np.cos(2 * np.pi * (day - 18) / 365)
    regional = np.stack([red_noise(rng, n, memory) for memory in (6, 2, 2, 3)])
    frames = []
    for name, (latitude, longitude, elevation, inland) in STATIONS.items():
        warm, clear, windy, dry = 0.9 * regional + 0.44 * rng.standard_normal(regional.shape)
        sunny = (0.42 + 0.13 * summer + 0.08 * inland + 0.3 * clear).clip(0, 0.95)
        mean = 14 - elevation / 200 + (8 + 3 * inland) * summer + 2.6 * warm + np.arange(n) / 5000
        swing = (4 + 2 * inland + 7 * sunny + summer + dry).clip(1)
        weather = {
            "tmax": mean + swing / 2,
            "tmin": mean - swing / 2,
            "sunshine": sunny * daylight_hours(np.array(latitude), day),
            "wind": (2.9 - 1.3 * inland) * np.exp(0.4 * windy - 0.1 * summer),
            "rh": (88 - 7 * inland - 22 * sunny - 4 * summer - 7 * dry).clip(15, 100),
        }
        place = {"station": name, "latitude": latitude, "longitude": longitude, "elevation": elevation}
        columns = {
            key: np.where(outages(rng, n, n // 700, 4), np.nan, v).round(1) for key, v in weather.items()
        }
        frames.append(pd.DataFrame({"date": time.strftime("%Y-%m-%d")} | place | columns))
    return pd.concat(frames, ignore_index=True)
