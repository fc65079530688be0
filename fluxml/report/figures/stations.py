"""Models compared across stations and sets of instruments."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fluxml.report.style import BLUE, GREY, INK, panels

MARKERS = "osD^vP"


def transfer_matrices(models: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """Each matrix has the place of the fit on its rows, and that of the test on its columns."""
    figure, axes = panels(len(models), 1, 1.3 + 0.2 * max(map(len, models.values())))
    for panel, (name, matrix) in zip(axes, models.items(), strict=True):
        image = panel.imshow(matrix, cmap="YlOrBr", aspect="auto")
        dark = np.interp(0.6, [0, 1], image.get_clim())
        for (row, column), value in np.ndenumerate(matrix.to_numpy()):
            if np.isfinite(value):
                colour = "white" if value > dark else INK
                panel.text(
                    column, row, f"{value:.3g}", ha="center", va="center", color=colour, fontsize="small"
                )
        panel.set_xticks(
            range(matrix.shape[1]), matrix.columns, rotation=25, ha="right", rotation_mode="anchor"
        )
        panel.set_yticks(range(len(matrix)), matrix.index)
        panel.set(title=name, xlabel="Tested at", ylabel="Fitted at")
        figure.colorbar(image, label=label, pad=0.02)
    return figure


def gpi_by_station(overall: pd.Series, stations: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(height=0.9 + 0.14 * len(overall))
    rows = np.arange(len(overall))
    axes.barh(rows, overall, color=BLUE, alpha=0.6, label="all test rows")
    if stations.shape[1] > 1:
        x = stations.to_numpy().ravel()
        y = rows.repeat(stations.shape[1])
        axes.plot(x, y, ".", color=INK, markersize=2, label="one series")
    axes.set_yticks(rows, overall.index, fontsize="small")
    axes.set(xlabel="GPI (higher is better)", ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="y", alpha=0.2)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def error_by_set(errors: pd.DataFrame, formulas: Mapping[str, float], label: str) -> Figure:
    """`errors` is sets × models. `formulas` are the errors of models with fixed inputs."""
    figure, (axes,) = panels(height=1 + 0.38 * len(errors))
    rows = np.arange(len(errors))
    offsets = np.linspace(-0.3, 0.3, errors.shape[1] + 2)[1:-1]
    for number, (name, values) in enumerate(errors.items()):
        axes.plot(values, rows + offsets[number], MARKERS[number % len(MARKERS)], markersize=4, label=name)
    for name, value in formulas.items():
        axes.axvline(value, color=GREY, linestyle="--", label=name)
    axes.set_yticks(rows, errors.index)
    axes.set(xlabel=label, xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=5)
    return figure
