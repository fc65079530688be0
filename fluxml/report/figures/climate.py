"""Long-term means in time and on a map."""

import calendar
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fluxml.report.style import GREY, INK, panels

NUMBERED = 30  # with more stations, numbers would hide the map


def course_and_anomaly(means: pd.DataFrame, anomalies: pd.DataFrame, label: str) -> Figure:
    """Both have a column for each series, and an index called "year" or "month"."""
    figure, axes = panels(2, 2, 3.0, sharex=True)
    for panel, frame, name in zip(axes, (means, anomalies), (label, "Cumulative anomaly"), strict=True):
        lines = panel.plot(frame.index, frame, ".-", markersize=2, linewidth=0.8)
        panel.set_ylabel(name)
        if means.index.name == "month":
            panel.set_xticks(
                frame.index, [calendar.month_abbr[month] for month in frame.index], fontsize="small"
            )
        else:
            panel.locator_params("x", integer=True, nbins=6)
    axes[1].axhline(0, color=GREY, linewidth=0.6)
    figure.legend(lines, means.columns, loc="outside upper right", ncols=4)
    return figure


def station_maps(
    stations: np.ndarray, grid: np.ndarray, fields: Mapping[str, np.ndarray], label: str
) -> Figure:
    """`stations` and `grid` have longitude and latitude on their last axis."""
    figure, axes = panels(len(fields), 3, 2.3, sharex=True, sharey=True)
    for panel, (name, field) in zip(axes, fields.items(), strict=True):
        shading = panel.contourf(grid[..., 0], grid[..., 1], field, levels=8, cmap="YlOrBr", alpha=0.85)
        panel.plot(*stations.T, "o", color=INK, markersize=2.5)
        for number, place in enumerate(stations if len(stations) <= NUMBERED else [], 1):
            panel.annotate(str(number), place, (2, 2), textcoords="offset points", fontsize="small")
        panel.set(title=name, aspect=1 / np.cos(np.radians(stations[:, 1].mean())))
        figure.colorbar(shading, panel.inset_axes((1.04, 0, 0.05, 1))).ax.tick_params(labelsize="small")
    figure.suptitle(label, fontsize="medium")
    figure.supxlabel("Longitude (°E)", fontsize="medium")
    figure.supylabel("Latitude (°N)", fontsize="medium")
    return figure
