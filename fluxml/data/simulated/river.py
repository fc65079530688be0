"""A simulated river with a tributary: daily flow and rain at five gauges."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fluxml.data.simulated._noise import outages, red_noise
from fluxml.data.units import FLOW

# Each gauge's own catchment in km², and the gauges above it with their travel times in days.
GAUGES: dict[str, tuple[int, dict[str, int]]] = {
    "Headwater": (900, {}),
    "Upper": (300, {"Headwater": 1}),
    "Tributary": (500, {}),
    "Middle": (300, {"Upper": 2, "Tributary": 1}),
    "Lower": (200, {"Middle": 1}),
}


def simulate(days: int = 1826, seed: int = 0) -> pd.DataFrame:
    """Storms fill a fast and a slow store in each catchment, more so on wet ground and in winter."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2016-01-01", periods=days)
    winter = np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 15) / 365)
    weather = red_noise(rng, days, 1.5)
    flows: dict[str, np.ndarray] = {}
    frames = []
    for name, (area, above) in GAUGES.items():
        rain = 6 * (0.75 * weather + 0.65 * rng.standard_normal(days) - 0.2).clip(0) ** 1.5
        wetness = lfilter([0.05], [1, -0.95], rain)
        runoff = rain * (0.25 + 0.12 * winter + 0.08 * wetness).clip(0.05, 0.9)
        depth = lfilter([0.05, 0.2], [1, -0.55], runoff) + lfilter([0.013], [1, -0.97], runoff) + 0.15
        flows[name] = depth * area / 86.4
        for source, lag in above.items():
            padded = np.concatenate([np.full(lag + 1, flows[source][0]), flows[source]])
            flows[name] += 0.8 * padded[1 : days + 1] + 0.2 * padded[:days]
        gauged = np.where(outages(rng, days, days // 600, 5), np.nan, flows[name] * rng.normal(1, 0.01, days))
        frames.append(
            pd.DataFrame({"date": time.strftime("%Y-%m-%d"), "station": name, "flow": gauged, "rain": rain})
        )
    frame = pd.concat(frames, ignore_index=True).round(2)
    frame.attrs["units"] = {"flow": FLOW, "rain": "mm"}
    return frame
