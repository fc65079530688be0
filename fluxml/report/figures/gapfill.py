"""A tower's fluxes before and after filling, its u* threshold and its budget."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps, dates
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from fluxml.physics.energy import Closure
from fluxml.report.style import BLUE, COLOURS, GREEN, GREY, INK, RED, panels

MISSING = "#555555"


def fingerprints(versions: Mapping[str, pd.Series], label: str) -> Figure:
    """Each series, which is indexed by time, as days across and hours up."""
    figure, axes = panels(len(versions), height=1.75, sharex=True)
    norm = CenteredNorm(halfrange=max(series.abs().quantile(0.99) for series in versions.values()))
    colours = colormaps["BrBG_r"].with_extremes(bad=MISSING)
    for panel, (title, series) in zip(axes, versions.items(), strict=True):
        time = pd.DatetimeIndex(series.index)
        grid = series.set_axis([time - time.normalize(), time.normalize()]).unstack()
        first, last = dates.date2num(grid.columns[[0, -1]])
        image = panel.imshow(
            grid,
            colours,
            norm,
            aspect="auto",
            origin="lower",
            extent=(first, last + 1, 0, 24),
            interpolation="nearest",
        )
        panel.xaxis_date()
        panel.set(title=title, ylabel="Hour", yticks=range(0, 25, 6))
    figure.colorbar(image, ax=axes, label=label, extend="both", aspect=30, pad=0.02)
    return figure


def ustar_response(seasons: Mapping[str, np.ndarray], thresholds: pd.Series, label: str) -> Figure:
    """`seasons` holds mean u* and mean flux by bin; `thresholds` has the one used and its quantiles."""
    figure, (panel,) = panels(height=2.7)
    panel.axvspan(
        thresholds["5 %"],
        thresholds["95 %"],
        color=GREY,
        alpha=0.2,
        linewidth=0,
        label="bootstrap, 5 to 95 %",
    )
    panel.axvline(thresholds["threshold"], color=INK, label=f"threshold {thresholds['threshold']:.3f}")
    for name, bins in seasons.items():
        panel.plot(*bins.T, "o-", markersize=2.5, label=f"season from {name}")
    panel.set(xlabel="u* (m s⁻¹)", ylabel=f"Night {label}", xlim=(0, None))
    figure.legend(loc="outside right upper")
    return figure


def cumulative(running: pd.DataFrame, complete: pd.Series, target: str, label: str) -> Figure:
    """`running` has each day's sum since the start of its `period`, with the `half` width of its band."""
    figure, (panel,) = panels(height=2.7)
    for whole, (_, year) in zip(complete, running.groupby("period"), strict=True):
        colour = BLUE if whole else GREY
        ends = year.index + pd.Timedelta(days=1)
        low = year[target] - year["half"]
        high = year[target] + year["half"]
        panel.fill_between(ends, low, high, color=colour, alpha=0.25, linewidth=0)
        panel.plot(ends, year[target], color=colour)
    panel.axhline(0, color=INK, linewidth=0.6)
    panel.set(ylabel=label)
    return figure


def months(sums: pd.DataFrame, target: str, label: str) -> Figure:
    figure, (panel,) = panels(height=2.4)
    middles = pd.to_datetime(sums["period"]) + pd.Timedelta(days=14)
    states = sums.get("balance", pd.Series("", sums.index))
    for state, colour in {"sink": GREEN, "source": RED, "unclear": GREY, "": BLUE}.items():
        if len(own := sums[states == state]):
            spread = {"yerr": own["upper"] - own[target], "error_kw": {"linewidth": 0.7}}
            panel.bar(middles[own.index], own[target], 24, color=colour, label=state, **spread)
    panel.axhline(0, color=INK, linewidth=0.6)
    panel.set(ylabel=label)
    if "balance" in sums:
        figure.legend(loc="outside upper right", ncols=3)
    return figure


def closure(available: np.ndarray, turbulent: np.ndarray, line: Closure) -> Figure:
    figure, (panel,) = panels(height=3.2)
    both = np.isfinite(available + turbulent)
    panel.hexbin(available[both], turbulent[both], gridsize=70, bins="log", cmap="Blues", linewidths=0)
    panel.axline((0, 0), slope=1, color=GREY, label="full closure")
    panel.axline((0, line.intercept), slope=line.slope, color=RED, label=f"slope {line.slope:.2f}")
    panel.set(xlabel="Available energy (W m⁻²)", ylabel="LE + H (W m⁻²)")
    panel.legend(loc="upper left")
    return figure


def errors_by_gap(scores: pd.DataFrame, best: str, label: str) -> Figure:
    figure, (error, coverage) = panels(2, 2, 2.7, width_ratios=[3, 2])
    for colour, (method, own) in zip(COLOURS, scores.groupby("method", sort=False), strict=False):
        ink, width = (INK, 1.8) if method == best else (colour, 0.9)
        error.plot(own["gap"], own["rmse"], "o-", markersize=3, label=method, color=ink, linewidth=width)
    own = scores[scores["method"] == best]
    coverage.axhline(90, color=GREY, linewidth=0.8)
    coverage.plot(own["gap"], 100 * own["coverage"], "o", color=INK, markersize=4)
    error.set(title="Error", ylabel=f"RMSE of {label}", ylim=(0, None))
    coverage.set(
        title=f"Inside the 90 % interval of {best}",
        ylabel="%",
        ylim=(min(70, 95 * own["coverage"].min()), 101),
    )
    coverage.tick_params(axis="x", labelsize="small")
    figure.legend(loc="outside lower center", ncols=6)
    return figure
