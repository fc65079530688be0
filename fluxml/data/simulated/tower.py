"""A simulated flux tower over a temperate forest, in the AmeriFlux layout."""

import numpy as np
import pandas as pd

from fluxml.data.simulated._noise import outages, red_noise
from fluxml.physics.humidity import saturation_pressure
from fluxml.physics.sun import elevation_sine

LATITUDE = 45.0
LONGITUDE = 15.0
UTC_OFFSET = 1.0


def simulate(days: int = 1095, seed: int = 0) -> pd.DataFrame:
    """Half-hours from 2021: light-limited uptake, warmth-driven respiration, noise and outages."""
    return simulate_with_truth(days, seed)[0]


def simulate_with_truth(days: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Also the ecosystem's true NEE, without noise or the losses of calm nights."""
    rng = np.random.default_rng(seed)
    time = pd.date_range("2021-01-01", periods=days * 48, freq="30min")
    n = len(time)
    day = time.day_of_year.to_numpy()
    sun = elevation_sine(time + pd.Timedelta(minutes=15), LATITUDE, LONGITUDE, UTC_OFFSET).clip(0)
    clearness = 0.2 + 0.58 / (1 + np.exp(-1.6 * red_noise(rng, n, 60) - 0.6 * red_noise(rng, n, 3) - 0.5))
    light = 1361 * sun * clearness
    summer = -np.cos(2 * np.pi * (day - 20) / 365)
    mean_air = 10 + 10 * summer + 3 * red_noise(rng, n, 200)
    air = mean_air - 2.5 + pd.Series(light).ewm(span=10).mean().to_numpy() / 70
    vapour = saturation_pressure(np.minimum(air, mean_air - 4 + 1.5 * red_noise(rng, n, 100)))
    deficit = 10 * (saturation_pressure(air) - vapour)
    soil = pd.Series(air).ewm(span=400).mean().to_numpy()
    water = 26 - 6 * summer + 4 * red_noise(rng, n, 1200)
    wind = np.exp(0.7 + 0.4 * sun + 0.45 * red_noise(rng, n, 20))
    friction = 0.16 * wind * np.exp(0.15 * rng.standard_normal(n))

    leaves = 0.12 + 0.88 / (1 + np.exp(-(day - 120) / 9)) / (1 + np.exp((day - 285) / 11))
    opening = leaves * np.exp(-0.04 * (deficit - 8).clip(0)) / (1 + np.exp((14 - water) / 3))
    uptake = 34 * opening * light / (light + 330) / (1 + np.exp(-air / 2))
    respiration = 2.3 * 2.1 ** (((air + soil) / 2 - 10) / 10)
    mixing = np.where(light < 10, (friction / 0.25).clip(max=1), 1)
    flux = respiration * mixing - uptake
    net = 0.8 * light - 100 * clearness + 5 + 6 * rng.standard_normal(n)
    latent = net.clip(0) * (0.1 + 0.55 * opening) + 2.5 * deficit * opening
    fluxes = {
        "FC": flux + rng.laplace(size=n) * (0.5 + 0.07 * np.abs(flux)),
        "LE": latent + rng.laplace(size=n) * (4 + 0.08 * latent),
        "H": 0.85 * net - latent + rng.laplace(size=n) * (6 + 0.03 * np.abs(net)),
    }
    weather = {
        "NETRAD": net,
        "SW_IN": light,
        "TA": air,
        "RH": 100 * vapour / saturation_pressure(air),
        "VPD": deficit,
        "TS": soil,
        "SWC": water,
        "WS": wind,
        "USTAR": friction,
    }
    no_flux = outages(rng, n, n // 25, 3) | outages(rng, n, n // 2500, 150)
    no_weather = outages(rng, n, n // 1500, 12)
    stamps = {
        "TIMESTAMP_START": time.strftime("%Y%m%d%H%M").astype(int),
        "TIMESTAMP_END": (time + pd.Timedelta(minutes=30)).strftime("%Y%m%d%H%M").astype(int),
    }
    columns = {name: np.where(no_flux, -9999, values) for name, values in fluxes.items()}
    columns |= {name: np.where(no_weather, -9999, values) for name, values in weather.items()}
    return pd.DataFrame(stamps | columns).round(3), respiration - uptake
