"""The target against its drivers, and through the year and the day."""

import calendar
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fluxml.report.figures.fit import density
from fluxml.report.style import BLUE, COLOURS, GREY, INK, RED, panels

SEASONS = ["Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov"]


def season_of(rows: pd.DataFrame) -> pd.Series:
    """Each row's place in `SEASONS`."""
    return rows["time"].dt.month % 12 // 3


def importance(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(height=0.8 + 0.17 * len(table))
    colours = np.where(table["used"], BLUE, GREY)
    axes.barh(
        range(len(table)), table["importance"], xerr=table["sd"], color=colours, error_kw={"linewidth": 0.7}
    )
    axes.set_yticks(range(len(table)), table["input"])
    axes.set(xlabel="Fall in validation R² when the input is shuffled", ylim=(len(table) - 0.4, -0.6))
    return figure


def scatters(drivers: pd.DataFrame, target: np.ndarray, label: str) -> Figure:
    """The columns of `drivers` are named by their axis labels."""
    figure, axes = panels(drivers.shape[1], 3, 2.0, sharey=True)
    for panel, (name, driver) in zip(axes, drivers.items(), strict=True):
        pairs = pd.DataFrame({"x": driver.to_numpy(), "y": target}).dropna()
        density(panel, pairs["x"].to_numpy(), pairs["y"].to_numpy())
        medians = pairs.groupby(np.ceil(pairs["x"].rank(pct=True) * 20)).median()
        panel.plot(medians["x"], medians["y"], color=RED)
        panel.set_xlabel(str(name))
    figure.supylabel(label, fontsize="medium")
    return figure


def effects(curves: Mapping[str, pd.Series], label: str) -> Figure:
    figure, axes = panels(len(curves), 4, 1.9, sharey=True)
    for panel, (name, curve) in zip(axes, curves.items(), strict=True):
        panel.axhline(0, color=GREY, linewidth=0.5)
        panel.plot(curve.index, curve, ".-", markersize=3)
        panel.set_xlabel(name)
    figure.supylabel(f"Effect on {label}", fontsize="medium")
    return figure


def shares(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(height=0.6 + 0.19 * len(table))
    axes.pcolormesh(table.to_numpy(), cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(table.to_numpy()):
        colour = "white" if share > 60 else INK
        axes.text(
            column + 0.5, row + 0.5, f"{share:.0f}", ha="center", va="center", color=colour, in_layout=False
        )
    axes.set_xticks(np.arange(table.shape[1]) + 0.5, table.columns)
    axes.set_yticks(np.arange(len(table)) + 0.5, table.index)
    axes.invert_yaxis()
    return figure


def response_curves(means: pd.DataFrame, labels: Mapping[str, str], label: str) -> Figure:
    """`means` has the `driver`, `observed` and `predicted` of each class, by `part` and `season`."""
    parts = means.groupby("part")
    figure, axes = panels(len(parts), 2)
    for panel, (part, rows) in zip(axes, parts, strict=True):
        for season, own in rows.groupby("season", sort=False):
            colour = COLOURS[SEASONS.index(season)]
            panel.plot(own["driver"], own["observed"], ".", color=colour, markersize=4)
            panel.plot(own["driver"], own["predicted"], color=colour, label=season)
        panel.set(title=f"By {part}", xlabel=labels[part], ylabel=label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def _course(axes: Axes, rows: pd.DataFrame, by: pd.Series) -> None:
    groups = rows[["observed", "predicted"]].groupby(by)
    means = groups.mean()
    low = groups["observed"].quantile(0.25)
    high = groups["observed"].quantile(0.75)
    axes.fill_between(
        means.index, low, high, color=GREY, alpha=0.25, linewidth=0, label="observed, middle half"
    )
    axes.plot(means.index, means["observed"], ".-", color=INK, markersize=3, label="observed mean")
    axes.plot(means.index, means["predicted"], color=BLUE, label="predicted mean")


def monthly_course(rows: pd.DataFrame, label: str) -> Figure:
    figure, (axes,) = panels()
    _course(axes, rows, rows["time"].dt.month)
    axes.set_xticks(range(1, 13), calendar.month_abbr[1:])
    axes.set_ylabel(label)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def diurnal_course(rows: pd.DataFrame, label: str) -> Figure:
    seasons = rows.groupby(season_of(rows))
    figure, axes = panels(len(seasons), 4, sharey=True)
    for panel, (season, part) in zip(axes, seasons, strict=True):
        _course(panel, part, part["time"].dt.hour + 0.5)
        panel.set(title=SEASONS[season], xlabel="Hour of the day", xticks=range(0, 25, 6))
    axes[0].set_ylabel(label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
