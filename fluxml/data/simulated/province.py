"""Simulated annual yields of three crops in a few districts, with what drives them."""

import numpy as np
import pandas as pd

# Each crop's first yield in t/ha, its yearly growth, and how much the weather moves it.
CROPS = {"grain": (3.2, 0.014, 0.06), "oilseed": (1.1, 0.018, 0.09), "cotton": (0.6, 0.016, 0.12)}


def simulate(years: int = 60, districts: int = 6, seed: int = 0) -> pd.DataFrame:
    """Irrigation raises the next year's yield; the weather is new each year."""
    rng = np.random.default_rng(seed)
    frames = []
    for district in range(1, districts + 1):
        irrigation, electricity, machinery = (
            start * np.exp(rng.normal(growth, 0.04, years).cumsum())
            for start, growth in [(80, 0.01), (5, 0.05), (30, 0.04)]
        )
        watered = (np.append(80, irrigation[:-1]) / 80) ** 0.5
        weather = rng.standard_normal(years)
        for crop, (start, growth, sensitivity) in CROPS.items():
            luck = sensitivity * (0.7 * weather + 0.7 * rng.standard_normal(years))
            harvest = start * watered * np.exp(growth * np.arange(years) + luck)
            columns = {
                "year": np.arange(2025 - years, 2025),
                "district": f"District {district}",
                "crop": crop,
                "yield": np.where(rng.uniform(size=years) < 0.02, np.nan, harvest),
                "irrigation": irrigation,
                "electricity": electricity,
                "machinery": machinery,
            }
            frames.append(pd.DataFrame(columns))
    frame = pd.concat(frames, ignore_index=True).round(3)
    frame.attrs["units"] = {"yield": "t ha⁻¹"}
    return frame
