"""Runs of equal values: gaps, and sensors that are stuck."""

import numpy as np

STUCK_STEPS = 8


def run_lengths(values: np.ndarray) -> np.ndarray:
    """The length of the run of equal values that each value is in. NaN equals nothing."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    lengths = np.diff(starts, append=len(values))
    return lengths.repeat(lengths)


def gap_lengths(values: np.ndarray) -> np.ndarray:
    """The length of the gap that each value is in; 0 where there is a value."""
    missing = np.isnan(values)
    return run_lengths(missing) * missing


def is_stuck(values: np.ndarray, steps: int = STUCK_STEPS) -> np.ndarray:
    """Runs of at least `steps` equal values, which a missing value does not interrupt."""
    stuck = np.isfinite(values)
    stuck[stuck.copy()] = run_lengths(values[stuck]) >= steps
    return stuck
