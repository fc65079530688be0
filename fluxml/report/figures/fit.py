"""Predictions against observations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fluxml.analysis.scores import scores
from fluxml.report.style import BLUE, GREY, INK, RED, panels

DETAIL_STEPS = 336
FEW_POINTS = 400
WIDE_RANGE = 8  # errors that differ by more than this factor get a logarithmic axis


def density(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Points when they are few, and shaded hexagons when they would hide each other."""
    if len(x) <= FEW_POINTS:
        axes.plot(x, y, ".", markersize=3, alpha=0.7)
    else:
        axes.hexbin(x, y, gridsize=55, bins="log", mincnt=1, cmap="viridis", linewidths=0.1, rasterized=True)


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
        # Whole days hide the diurnal course.
        steps = -(-steps // day) * day if len(rows) > 60 * day else steps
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
        _against_observed(panel, name, rows)
    figure.supxlabel(f"Observed {label}", fontsize="medium")
    figure.supylabel(f"Predicted {label}", fontsize="medium")
    return figure


def _against_observed(axes: Axes, name: str, rows: pd.DataFrame) -> None:
    observed = rows["observed"].to_numpy()
    predicted = rows["predicted"].to_numpy()
    density(axes, observed, predicted)
    axes.axline((observed.mean(), observed.mean()), slope=1, color=INK, linewidth=0.6)
    axes.set(title=f"{name}: R² {scores(observed, predicted, rows['series'])['r2']:.3f}", box_aspect=1)


def overview(tests: pd.DataFrame, best: str, error: str, rows: pd.DataFrame, label: str) -> Figure:
    """`tests` has each model's `loss`, the `lower` and `upper` end of its difference from the best, and `baseline`."""
    figure, (left, right) = panels(2, 2, max(2.5, 0.7 + 0.13 * len(tests)), width_ratios=[3, 2])
    chosen = tests.loc[best, "loss"]
    places = np.arange(len(tests))
    colours = np.select([tests.index == best, tests["baseline"]], [RED, GREY], BLUE).tolist()
    left.axvline(chosen, color=RED, linewidth=0.6)
    left.scatter(tests["loss"], places, 18, colours, zorder=3)
    left.hlines(
        places,
        (chosen + tests["lower"]).clip(lower=tests["loss"].min() / 2),
        chosen + tests["upper"],
        colours,
    )
    left.set_yticks(places, tests.index)
    left.set(title="Error on the test rows; lower is better", xlabel=error, ylim=(len(tests) - 0.5, -0.5))
    if tests["loss"].max() > WIDE_RANGE * tests["loss"].min() > 0:
        left.set_xscale("log")
        left.xaxis.set_major_formatter("{x:g}")
        left.xaxis.set_minor_formatter("")
    _against_observed(right, best, rows)
    right.set(xlabel=f"Observed {label}", ylabel="Predicted")
    return figure
