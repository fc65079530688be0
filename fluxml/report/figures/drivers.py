"""The target against its drivers, and through the year and the day."""

import calendar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fluxml.report.figures.fit import density
from fluxml.report.style import BLUE, GREY, INK, RED, panels

SEASONS = ["Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov"]


def importance(table: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(height=0.8 + 0.17 * len(table))
    colours = np.where(table["used"], BLUE, GREY)
    axes.barh(
        range(len(table)), table["importance"], xerr=table["sd"], color=colours, error_kw={"linewidth": 0.7}
    )
    axes.set_yticks(range(len(table)), table["input"])
    axes.set(xlabel="Fall in validation R² when the input is shuffled", ylim=(len(table) - 0.4, -0.6))
    return figure


def responses(drivers: pd.DataFrame, target: np.ndarray, label: str) -> Figure:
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


def _course(axes: Axes, rows: pd.DataFrame, by: pd.Series) -> None:
    groups = rows[["observed", "predicted"]].groupby(by)
    means, low, high = groups.mean(), groups["observed"].quantile(0.25), groups["observed"].quantile(0.75)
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
    seasons = rows.groupby(rows["time"].dt.month % 12 // 3)
    figure, axes = panels(len(seasons), 4, sharey=True)
    for panel, (season, part) in zip(axes, seasons, strict=True):
        _course(panel, part, part["time"].dt.hour + 0.5)
        panel.set(title=SEASONS[season], xlabel="Hour of the day", xticks=range(0, 25, 6))
    axes[0].set_ylabel(label)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
