"""The sun's position."""

import numpy as np
import pandas as pd

NIGHT_RADIATION = 10  # W m-2


def elevation_sine(
    time: pd.DatetimeIndex,
    latitude: np.ndarray | float,
    longitude: np.ndarray | float,
    utc_offset: np.ndarray | float,
) -> np.ndarray:
    """Sine of the sun's elevation at local standard times (FAO-56, equations 24 and 31 to 33)."""
    day = time.day_of_year.to_numpy()
    declination = 0.409 * np.sin(2 * np.pi * day / 365 - 1.39)
    b = 2 * np.pi * (day - 81) / 364
    equation_of_time = 0.1645 * np.sin(2 * b) - 0.1255 * np.cos(b) - 0.025 * np.sin(b)
    clock = time.hour.to_numpy() + time.minute.to_numpy() / 60
    hour_angle = np.pi / 12 * (clock + longitude / 15 - utc_offset + equation_of_time - 12)
    phi = np.radians(latitude)
    return np.sin(phi) * np.sin(declination) + np.cos(phi) * np.cos(declination) * np.cos(hour_angle)


def is_light(radiation: np.ndarray) -> np.ndarray:
    """Night is where this is false: under `NIGHT_RADIATION`, or without a value."""
    return radiation >= NIGHT_RADIATION
