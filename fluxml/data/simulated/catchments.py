"""Simulated daily weather and runoff in six catchments, from snowy hills to a dry plain."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fluxml.data.simulated._noise import outages, red_noise

# Mean temperature in °C, rain in mm a day, the soil's capacity in mm, and the days in which groundwater drains.
CATCHMENTS = {
    "Alp": (3, 4.5, 80, 30),
    "Brook": (7, 3.5, 120, 20),
    "Chalk": (10, 2.4, 200, 200),
    "Dale": (8, 3.0, 150, 60),
    "Estuary": (11, 2.6, 180, 40),
    "Flat": (13, 1.8, 250, 90),
}


def simulate(years: int = 8, seed: int = 0) -> pd.DataFrame:
    """Rain and snowmelt fill the soil, which evaporates and spills into a fast and a slow store."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2011-01-01", f"{2010 + years}-12-31")
    days = len(time)
    summer = -np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 20) / 365)
    warmth, wetness, capacity, drainage = np.transpose(list(CATCHMENTS.values()))
    storms = 0.8 * red_noise(rng, days, 1.5)[:, None] + 0.6 * rng.standard_normal((days, len(CATCHMENTS)))
    rain = 3.2 * wetness * (storms - 0.2).clip(0) ** 1.4
    air = warmth + (8 * summer + 3 * red_noise(rng, days, 5))[:, None]
    demand = ((air + 5) * (0.11 + 0.06 * summer[:, None])).clip(0)
    snow = np.zeros(len(capacity))
    soil = 0.7 * capacity
    spilled = np.zeros(rain.shape)
    for day in range(days):
        snow = snow + rain[day] * (air[day] <= 0)
        melt = np.minimum(snow, 3 * air[day].clip(0))
        snow = snow - melt
        water = melt + rain[day] * (air[day] > 0)
        spilled[day] = water * (soil / capacity).clip(max=1) ** 3
        soil = soil + water - spilled[day] - demand[day] * soil / capacity
    frames = []
    for index, name in enumerate(CATCHMENTS):
        keep = np.exp(-1 / drainage[index])
        spill = spilled[:, index]
        runoff = lfilter([0.08, 0.12], [1, -0.5], spill) + lfilter([0.6 * (1 - keep)], [1, -keep], spill)
        runoff = np.where(outages(rng, days, 2, 10), np.nan, runoff * rng.normal(1, 0.04, days))
        weather = {"P": rain[:, index], "TA": air[:, index], "PET": demand[:, index], "runoff": runoff}
        frames.append(pd.DataFrame({"date": time.strftime("%Y-%m-%d"), "station": name} | weather))
    frame = pd.concat(frames, ignore_index=True).round(3)
    frame.attrs["units"] = {"PET": "mm", "runoff": "mm d⁻¹"}
    return frame
