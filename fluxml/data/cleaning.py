"""Cleaning a forecast's windows. Each window is cleaned from its own values, so never from its future."""

import numpy as np


def without_spikes(windows: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Blank each value that is reached and left by opposite changes beyond the fences. Time is axis 1."""
    steps = np.diff(windows, axis=1)
    side = (steps > high).astype(np.int8) - (steps < low)
    spike = np.zeros(windows.shape, dtype=bool)
    spike[:, 1:-1] = side[:, :-1] * side[:, 1:] < 0
    return np.where(spike, np.nan, windows)


def interpolated(windows: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
    """Fill the gaps between known values linearly; `noise` is added in gaps of two steps or more."""
    length = windows.shape[1]
    steps = np.arange(length, dtype=np.int32).reshape(-1, *[1] * (windows.ndim - 2))
    known = np.isfinite(windows)
    before = np.maximum.accumulate(np.where(known, steps, 0), axis=1)
    after = np.minimum.accumulate(np.where(known, steps, length - 1)[:, ::-1], axis=1)[:, ::-1]
    first = np.take_along_axis(windows, before, 1)
    last = np.take_along_axis(windows, after, 1)
    line = first + (last - first) * (steps - before) / np.maximum(after - before, 1)
    return line if noise is None else line + np.where(after - before > 2, noise, 0)


def last_known(windows: np.ndarray) -> np.ndarray:
    """Each window's latest value that is not missing, or NaN."""
    age = np.isfinite(windows[:, ::-1]).argmax(axis=1, keepdims=True)
    return np.take_along_axis(windows[:, ::-1], age, 1)[:, 0]
