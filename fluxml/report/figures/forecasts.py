"""Forecasts: fans, scores by lead, calibration, and lags between stations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fluxml.report.style import BLUE, INK, RED, panels

FANS = 7
WORST_SKILL = -0.25  # a hopeless model must not flatten the others


def fans(series: Mapping[str, pd.DataFrame], step: str, label: str) -> Figure:
    """For each series, consecutive forecasts round the highest observed value."""
    figure, axes = panels(len(series), height=1.9)
    for panel, (name, rows) in zip(axes, series.items(), strict=True):
        horizon = int(rows["lead"].max())
        observed = rows.groupby("time")["observed"].first().asfreq(step)
        start = int(
            np.clip(observed.argmax() - FANS * horizon // 2, 0, max(len(observed) - FANS * horizon, 0))
        )
        shown = observed.iloc[start : start + FANS * horizon]
        for first in shown.index[::horizon]:
            fan = rows[rows["first_time"] == first].set_index("time").asfreq(step)
            panel.fill_between(
                fan.index,
                fan["lower"],
                fan["upper"],
                color=BLUE,
                alpha=0.22,
                linewidth=0,
                label="90 % interval",
            )
            panel.plot(fan.index, fan["predicted"], color=BLUE, label="forecast")
        panel.plot(shown.index, shown, ".-", color=INK, markersize=2.5, linewidth=0.6, label="observed")
        panel.set(title=name, ylabel=label)
    legend = dict(zip(*axes[0].get_legend_handles_labels()[::-1], strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=3)
    return figure


def by_lead(scores: pd.DataFrame, labels: Mapping[str, str], step: str) -> Figure:
    """`scores` has a row for each model and lead; `labels` names the columns to draw."""
    figure, axes = panels(len(labels), 2, 2.3, sharex=True)
    for panel, (score, label) in zip(axes, labels.items(), strict=True):
        for model, rows in scores.groupby("model", sort=False):
            panel.plot(rows["lead"], rows[score], ".-", markersize=3, label=model)
        panel.set_ylabel(label)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        if score == "skill":
            panel.set_ylim(
                bottom=max(panel.get_ylim()[0], WORST_SKILL), top=max(scores[score].max(), 0) + 0.05
            )
        if score == "coverage":
            panel.axhline(0.9, color=INK, linewidth=0.6, linestyle="--")
    figure.supxlabel(f"Lead, in steps of {step}", fontsize="medium")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def pit_histograms(models: Mapping[str, np.ndarray]) -> Figure:
    figure, axes = panels(len(models), 4, 1.7, sharex=True, sharey=True)
    for panel, (name, values) in zip(axes, models.items(), strict=True):
        panel.hist(values, bins=10, range=(0, 1), weights=np.full(len(values), 1 / len(values)), rwidth=0.92)
        panel.axhline(0.1, color=INK, linewidth=0.6, linestyle="--")
        panel.set_title(name)
    figure.supxlabel("Probability integral transform of the observation", fontsize="medium")
    figure.supylabel("Share", fontsize="medium")
    return figure


def _lines(curves: pd.DataFrame) -> list[tuple[pd.Series, dict]]:
    colours = {"Pearson": BLUE, "MIC": RED}
    return [
        (
            curve,
            {
                "color": colours[name.split(",")[0]],
                "linestyle": "--" if name.endswith("raw") else "-",
                "label": name,
            },
        )
        for name, curve in curves.items()
    ]


def lag_lines(pairs: Mapping[str, pd.DataFrame], unit: str) -> Figure:
    """Each frame is indexed by the lag in `unit`."""
    figure, axes = panels(len(pairs), 3, 2.2, sharey=True)
    for panel, (name, curves) in zip(axes, pairs.items(), strict=True):
        for curve, style in _lines(curves):
            panel.plot(curve.index, curve, **style)
        panel.set(title=name, xlabel=f"Lag ({unit})")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def lag_radar(pairs: Mapping[str, pd.DataFrame], unit: str) -> Figure:
    figure, axes = panels(
        len(pairs),
        3,
        2.6,
        subplot_kw={"projection": "polar", "theta_offset": np.pi / 2, "theta_direction": -1},
    )
    for panel, (name, curves) in zip(axes, pairs.items(), strict=True):
        angles = np.linspace(0, 2 * np.pi, len(curves) + 1)
        for curve, style in _lines(curves):
            panel.plot(angles, np.append(curve, curve.iloc[0]).clip(0), **style)
        every = -(-len(curves) // 8)
        panel.set_xticks(angles[:-1:every], [f"{lag:g} {unit}" for lag in curves.index[::every]])
        panel.set(title=name, ylim=(0, 1), yticks=[0.5, 1])
        panel.tick_params(labelsize=6.5, pad=0)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def reliability(curves: Mapping[str, pd.DataFrame], skill: pd.DataFrame) -> Figure:
    """`curves` are what `analysis.floods.reliability` gives, by model. `skill` is indexed by the lead."""
    figure, (left, right) = panels(2, 2, 2.8)
    left.plot([0, 1], [0, 1], color=INK, linewidth=0.6, linestyle="--")
    for name, curve in curves.items():
        left.plot(curve["forecast"], curve["observed"], ".-", label=name)
    left.set(xlabel="Forecast probability", ylabel="Observed frequency")
    for (name, values), style in zip(skill.items(), ["o-", "s:"], strict=True):
        right.plot(values, style, color=BLUE, markersize=3, label=name)
    right.axhline(0, color=INK, linewidth=0.6)
    right.set(xlabel="Lead, in steps", ylabel="Brier skill")
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    left.legend()
    right.legend()
    return figure


def by_stage(errors: pd.Series, label: str) -> Figure:
    figure, (panel,) = panels()
    panel.plot(range(len(errors)), errors, "o-")
    panel.set_xticks(range(len(errors)), [str(stage).replace(" ", "\n", 1) for stage in errors.index])
    panel.set_ylabel(label)
    return figure
