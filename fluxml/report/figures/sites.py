"""Scores across sites."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fluxml.report.style import BLUE, INK, panels

LOWEST = -1.0  # a score that compares with a plain guess has no lower end


def by_series(scores: pd.DataFrame, label: str) -> Figure:
    """Series × models. The first model's points are filled."""
    figure, (axes,) = panels(height=0.9 + 0.16 * len(scores))
    for number, (name, values) in enumerate(scores.items()):
        style = {"zorder": 3} if number == 0 else {"markerfacecolor": "none"}
        axes.plot(values.clip(LOWEST), range(len(scores)), "o", markersize=4, label=name, **style)
    cut = f" (lower values are drawn at {LOWEST:g})" if (scores < LOWEST).any(axis=None) else ""
    axes.set(yticks=range(len(scores)), yticklabels=scores.index, xlabel=f"{label}{cut}")
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def by_model(values: pd.DataFrame, label: str) -> Figure:
    """Series × models, with a row for each model."""
    figure, (axes,) = panels(height=0.8 + 0.3 * values.shape[1])
    spread = np.linspace(-0.2, 0.2, len(values))
    for row, (_, own) in enumerate(values.items()):
        axes.plot(own, row + spread, ".", color=BLUE, alpha=0.6)
        axes.plot(own.median(), row, "|", color=INK, markersize=14)
    axes.set(yticks=range(values.shape[1]), yticklabels=values.columns, xlabel=label)
    axes.invert_yaxis()
    return figure
