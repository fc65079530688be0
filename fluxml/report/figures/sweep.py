"""How a sweep went. The tables have the columns of trials.csv."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fluxml.report.style import BLUE, GREY, INK, RED, panels

OUTLIER = 3  # interquartile ranges above the third quartile, from where a score would flatten the others


def history(trials: pd.DataFrame, label: str) -> Figure:
    figure, (panel,) = panels()
    number = trials["number"]
    value = trials["value"]
    lower, upper = value.quantile([0.25, 0.75])
    far = value > upper + OUTLIER * max(upper - lower, 0.05 * upper)
    panel.plot(number[~far], value[~far], "o", color=BLUE, markersize=4, label="completed")
    panel.step(number, value.cummin().ffill(), where="post", color=RED, label="best so far")
    low = value.min()
    high = value[~far].max()
    span = high - low or abs(high) or 1
    panel.set(ylim=(low - 0.08 * span, high + 0.18 * span), xlabel="Trial", ylabel=label)
    for name, rows, marker, colour in [
        ("off the scale", far, "^", BLUE),
        ("pruned", trials["state"] == "PRUNED", "|", GREY),
        ("failed", trials["state"] == "FAIL", "x", INK),
    ]:
        if rows.any():
            panel.plot(
                number[rows],
                [high + 0.12 * span] * rows.sum(),
                marker,
                color=colour,
                markersize=5,
                label=name,
            )
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper right", ncols=5)
    return figure


def importance(shares: pd.Series) -> Figure:
    figure, (panel,) = panels(height=0.7 + 0.2 * len(shares))
    shares = shares.sort_values()
    panel.barh(shares.index, shares, color=BLUE)
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set_xlabel("Importance")
    return figure


def parallel_coordinates(trials: pd.DataFrame, logarithmic: Collection[str], label: str) -> Figure:
    """`trials` are completed ones, the best first. A line breaks where a setting did not apply."""
    figure, (panel,) = panels(height=3.0)
    names = [name for name in trials.columns[3:] if trials[name].notna().any()]
    axes = [_axis(trials[name], name in logarithmic) for name in names] + [_axis(trials["value"], False)]
    heights = np.column_stack([height for height, _ in axes])
    shades = colormaps["Blues"](np.linspace(0.95, 0.25, len(trials)))
    for row, shade in zip(heights[:0:-1], shades[:0:-1], strict=True):
        panel.plot(row, ".-", color=shade, linewidth=0.8, markersize=3)
    panel.plot(heights[0], ".-", color=RED, linewidth=1.8)
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.6}
    for position, (_, ticks) in enumerate(axes):
        panel.axvline(position, color=INK, linewidth=0.6)
        for height, text in ticks.items():
            panel.annotate(
                text,
                (position, height),
                (4, 0),
                textcoords="offset points",
                va="center",
                size=7,
                bbox=backing,
            )
    crowded = len(axes) > 8
    panel.set_xticks(
        range(len(axes)), [*names, label], rotation=25 * crowded, ha="right" if crowded else "center"
    )
    panel.set(yticks=[], ylim=(-0.06, 1.06))
    panel.spines[:].set_visible(False)
    return figure


def _axis(values: pd.Series, logarithmic: bool) -> tuple[np.ndarray, dict[float, str]]:
    """Each value's height from 0 to 1, and the labels by their heights."""
    present = values.dropna().astype(object)
    if present.nunique() == 1 or values.dtype.kind not in "if":
        levels = sorted(set(present.map(_text)))
        at = {level: (index + 0.5) / len(levels) for index, level in enumerate(levels)}
        return present.map(_text).map(at).reindex(values.index).to_numpy(float), {v: k for k, v in at.items()}
    numbers = values.to_numpy(float, na_value=np.nan)
    scaled = np.log(numbers) if logarithmic else numbers
    heights = (scaled - np.nanmin(scaled)) / (np.nanmax(scaled) - np.nanmin(scaled))
    nearest = {wanted: np.nanargmin(np.abs(heights - wanted)) for wanted in (0, 0.5, 1)}
    return heights, {
        heights[i]: _text(numbers[i]) for wanted, i in nearest.items() if abs(heights[i] - wanted) < 0.3
    }


def _text(value: object) -> str:
    return f"{value:.{4 if abs(value) >= 1 else 2}g}" if isinstance(value, float) else str(value)
