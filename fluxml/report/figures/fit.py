"""Predictions against observations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fluxml.analysis.scores import scores
from fluxml.report.style import BLUE, INK, panels

DETAIL_STEPS = 336
FEW_POINTS = 400


def density(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Points when they are few, and shaded hexagons when they would hide each other."""
    if len(x) <= FEW_POINTS:
        axes.plot(x, y, ".", markersize=3, alpha=0.7)
    else:
        axes.hexbin(x, y, gridsize=55, bins="log", mincnt=1, cmap="viridis", linewidths=0.1)


def draw_interval(axes: Axes, rows: pd.DataFrame) -> None:
    """`rows` is indexed by time."""
    axes.fill_between(
        rows.index, rows["lower"], rows["upper"], alpha=0.2, color=BLUE, linewidth=0, label="90 % interval"
    )
    axes.plot(rows.index, rows["predicted"], color=BLUE, label="predicted")
    axes.plot(rows.index, rows["observed"], ".", color=INK, markersize=2.5, label="observed")


def series(rows: pd.DataFrame, step: str, label: str) -> Figure:
    """The whole period, averaged if it is long, above its best-measured stretch in full detail."""
    rows = rows.set_index("time")[["observed", "predicted", "lower", "upper"]].asfreq(step)
    is_long = len(rows) > 2 * DETAIL_STEPS
    figure, axes = panels(1 + is_long, height=2.2)
    if is_long:
        day = max(pd.Timedelta(days=1) // (rows.index[1] - rows.index[0]), 1)
        steps = -(-len(rows) // 370)
        steps = (
            -(-steps // day) * day if len(rows) > 60 * day else steps
        )  # whole days hide the diurnal course
        means = rows.groupby(np.arange(len(rows)) // steps).mean().set_axis(rows.index[::steps])
        axes[0].plot(means.index, means["predicted"], color=BLUE)
        axes[0].plot(means.index, means["observed"], ".", color=INK, markersize=2.5)
        axes[0].set(title=f"The test period, in means of {steps} steps", ylabel=label)
        last = int(rows["observed"].notna().rolling(DETAIL_STEPS).sum().argmax())
        rows = rows.iloc[last + 1 - DETAIL_STEPS : last + 1]
    draw_interval(axes[-1], rows)
    axes[-1].set(title="Its best-measured stretch" if is_long else "The test period", ylabel=label)
    figure.legend(*axes[-1].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def scatter(models: Mapping[str, pd.DataFrame], label: str, same_axes: bool) -> Figure:
    figure, axes = panels(
        len(models), 3, 2.45 if len(models) > 2 else 3.4, sharex=same_axes, sharey=same_axes
    )
    for panel, (name, rows) in zip(axes, models.items(), strict=True):
        observed, predicted = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
        density(panel, observed, predicted)
        panel.axline((observed.mean(), observed.mean()), slope=1, color=INK, linewidth=0.6)
        panel.set(title=f"{name}: R² {scores(observed, predicted, rows['series'])['r2']:.3f}", box_aspect=1)
    figure.supxlabel(f"Observed {label}", fontsize="medium")
    figure.supylabel(f"Predicted {label}", fontsize="medium")
    return figure
