"""How training went: the spread over repeats, and learning curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fluxml.report.style import BLUE, RED, panels


def spread(repeats: pd.DataFrame, ensembles: pd.DataFrame, labels: Mapping[str, str]) -> Figure:
    """Both frames are indexed by model and have a column for each key of `labels`."""
    figure, axes = panels(len(labels), len(labels), 0.9 + 0.2 * len(ensembles), sharey=True)
    for panel, (score, label) in zip(axes, labels.items(), strict=True):
        panel.plot(
            repeats[score],
            ensembles.index.get_indexer(repeats.index),
            "o",
            color=BLUE,
            alpha=0.5,
            markersize=4,
            label="one repeat",
        )
        panel.plot(
            ensembles[score],
            range(len(ensembles)),
            "|",
            color=RED,
            markersize=10,
            markeredgewidth=1.6,
            label="the repeats' mean prediction",
        )
        panel.set_xlabel(label)
        panel.grid(axis="y", alpha=0.25)
    axes[0].set_yticks(range(len(ensembles)), ensembles.index)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def learning_curves(models: Mapping[str, Sequence[Mapping[str, Sequence[float]]]]) -> Figure:
    figure, axes = panels(len(models), 4, 2.0)
    for panel, (name, repeats) in zip(axes, models.items(), strict=True):
        for key, label, colour in [("train_loss", "training", BLUE), ("validation_loss", "validation", RED)]:
            panel.plot([], color=colour, label=label)
            for curves in repeats:
                losses = curves.get(key, [])
                panel.plot(np.arange(1, len(losses) + 1), losses, color=colour, alpha=0.7, linewidth=0.8)
        panel.set(title=name, xlabel="epoch" if "train_loss" in repeats[0] else "trees")
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.supylabel("Loss on the scaled target", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
