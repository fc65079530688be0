"""Predictions for use: a forecast after its history, or a run of predictions."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from fluxml.report.style import BLUE, INK, RED, panels

WORTH_DRAWING = 0.01  # a threshold that is less likely to be passed would only flatten the rest


def outlook(series: Mapping[str, tuple[pd.Series, pd.DataFrame]], label: str, columns: int) -> Figure:
    """For each series, its measured values and its predictions, both by time."""
    figure, axes = panels(len(series), columns, 2.0)
    for panel, (name, (measured, rows)) in zip(axes, series.items(), strict=True):
        panel.plot(measured.index, measured, ".-", color=INK, markersize=2.5, linewidth=0.7, label="measured")
        _predictions(panel, rows)
        if "p_above" in rows and rows["p_above"].max() >= WORTH_DRAWING:
            panel.axhline(
                rows["threshold"].max(), color=RED, linewidth=0.8, linestyle="--", label="threshold"
            )
        panel.xaxis.set_major_locator(ticks := AutoDateLocator(minticks=3, maxticks=14 // columns))
        panel.xaxis.set_major_formatter(ConciseDateFormatter(ticks))
        panel.set(title=name, ylabel=label)
    legend = {
        text: mark for panel in axes for mark, text in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=4)
    return figure


def _predictions(panel: Axes, rows: pd.DataFrame) -> None:
    band: dict[str, Any] = {"color": BLUE, "alpha": 0.25, "label": "90 % interval"}
    if len(rows) > 1:
        panel.fill_between(rows.index, rows["lower"], rows["upper"], linewidth=0, **band)
    else:
        panel.vlines(rows.index, rows["lower"], rows["upper"], linewidth=6, **band)
    panel.plot(
        rows.index,
        rows["predicted"],
        ".-",
        color=BLUE,
        markersize=5 if len(rows) < 20 else 1,
        label="predicted",
    )
