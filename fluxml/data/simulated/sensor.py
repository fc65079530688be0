"""A simulated sensor node in a wood, which sends temperature, humidity and CO2 every minute."""

import numpy as np
import pandas as pd

from fluxml.data.simulated._noise import outages, red_noise
from fluxml.physics.humidity import saturation_pressure


def simulate(days: int = 21, seed: int = 0) -> pd.DataFrame:
    """CO2 builds up in cool, humid, still air, and falls as the day warms. Some messages are lost."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2023-06-01", periods=days * 1440, freq="min")
    n = len(time)
    daily = np.sin(2 * np.pi * (np.arange(n) / 1440 - 0.375))
    weather = 1.2 * red_noise(rng, n, 2500)
    air = 20 + weather + (5 + 0.6 * red_noise(rng, n, 1500)) * daily + 0.3 * red_noise(rng, n, 30)
    dew_point = 13.5 + 0.8 * weather + 0.7 * red_noise(rng, n, 400)
    humidity = np.minimum(99, 100 * saturation_pressure(dew_point) / saturation_pressure(air))
    pooled = 70 / (1 + np.exp((76 - humidity) / 6)) * np.exp(0.16 * red_noise(rng, n, 90))
    co2 = 412 + pooled - 14 * np.exp(-(((air - 23) / 3) ** 2)) + 5 * red_noise(rng, n, 60)
    readings = {"TA": (air, 0.1), "RH": (humidity, 0.6), "CO2": (co2, 4)}
    columns = {
        name: np.where(outages(rng, n, n // 700, 7), np.nan, values + noise * rng.standard_normal(n)).round(2)
        for name, (values, noise) in readings.items()
    }
    return pd.DataFrame({"time": time.strftime("%Y-%m-%d %H:%M")} | columns)
