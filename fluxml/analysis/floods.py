"""Scores of warnings that a threshold will be passed, and of the peaks above it."""

import numpy as np
import pandas as pd

WARNING = 0.5  # the probability from which a forecast counts as a warning
CLASSES = [0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 1]


def warning_scores(
    happened: np.ndarray, probability: np.ndarray, references: dict[str, np.ndarray]
) -> dict[str, float]:
    """Counts of hits, misses and false alarms; the Brier score, and its skill over other probabilities."""
    warned = probability >= WARNING
    brier = np.mean((probability - happened) ** 2)
    rivals = {name: np.mean((values.astype(float) - happened) ** 2) for name, values in references.items()}
    return {
        "hits": int((warned & happened).sum()),
        "misses": int((~warned & happened).sum()),
        "false alarms": int((warned & ~happened).sum()),
        "Brier score": float(brier),
        **{f"skill over {name}": 1 - brier / rival if rival else np.nan for name, rival in rivals.items()},
    }


def reliability(happened: np.ndarray, probability: np.ndarray) -> pd.DataFrame:
    """For classes of the probability: its mean, how often the event came, and the number of forecasts."""
    rows = pd.DataFrame({"forecast": probability, "observed": happened})
    classes = rows.groupby(np.digitize(probability, CLASSES[1:-1]))
    return classes.mean().assign(n=classes.size())


def peak_errors(observed: np.ndarray, predicted: np.ndarray, threshold: float, reach: int) -> pd.DataFrame:
    """For each flood, its peak and the highest forecast within `reach` steps, and how many steps that is `late`.

    Both arrays are on one regular grid. Values above the threshold that are within `reach` steps of each
    other belong to one flood.
    """
    high = np.flatnonzero(observed > threshold)
    found = []
    for flood in np.split(high, np.flatnonzero(np.diff(high) > reach) + 1) if len(high) else []:
        peak = flood[observed[flood].argmax()]
        if np.isfinite(predicted[peak]):
            first = max(peak - reach, 0)
            highest = first + np.nanargmax(predicted[first : peak + reach + 1])
            found.append((peak, observed[peak], predicted[highest], highest - peak))
    return pd.DataFrame(found, columns=["step", "observed", "predicted", "late"])
