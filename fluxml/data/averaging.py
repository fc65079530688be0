"""Combining a variable's values over longer intervals."""

import numpy as np

TOTALS = {"P", "SUNSHINE"}  # these are added up, not averaged


def combined(
    name: str, values: np.ndarray, interval: np.ndarray, size: int, share: np.ndarray, least: float
) -> np.ndarray:
    """One value for each of `size` intervals, where the values that are there make up the share `least` of it.

    `share` is how much of its interval each value stands for. A total is scaled up for what is missing,
    and a direction is averaged as a vector.
    """
    present = np.isfinite(values)
    count, covered = (np.bincount(interval, weights, size) for weights in (present, present * share))
    enough = np.where((count > 0) & (covered >= least - 1e-9), 1, np.nan)

    def total(own: np.ndarray) -> np.ndarray:
        return np.bincount(interval, np.nan_to_num(own), size) * enough

    if name == "WD":
        return (
            np.degrees(np.arctan2(total(np.sin(np.radians(values))), total(np.cos(np.radians(values))))) % 360
        )
    return total(values) / np.where(count > 0, covered if name in TOTALS else count, 1)
