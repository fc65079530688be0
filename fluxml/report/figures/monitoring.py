"""A saved model's errors and inputs over time."""

import pandas as pd
from matplotlib.figure import Figure

from fluxml.analysis.drift import ANOMALY
from fluxml.report.style import BLUE, GREY, RED, panels


def errors(scores: pd.DataFrame, findings: pd.DataFrame, label: str) -> Figure:
    """`scores` has a row a period, and `findings` are those of this variable."""
    figure, axes = panels(3, height=1.4, sharex=True)
    for panel, (name, title) in zip(
        axes, {"rmse": "RMSE", "bias": "Bias", "coverage": "Coverage"}.items(), strict=True
    ):
        panel.plot(scores["period"], scores[f"test_{name}"], ".--", color=GREY, label="in the test")
        panel.plot(scores["period"], scores[name], "o-", color=BLUE, markersize=3, label="new rows")
        for _, found in findings[findings["measure"] == name].iterrows():
            panel.axvspan(found["from"], found["to"], color=RED, alpha=0.15, linewidth=3)
        panel.set_ylabel(title)
    axes[0].set(title=label, ylim=(0, None))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def inputs(anomalies: pd.DataFrame) -> Figure:
    groups = anomalies.groupby("input")
    figure, axes = panels(len(groups), columns=2, height=1.4, sharex=True)
    for panel, (name, own) in zip(axes, groups, strict=True):
        panel.axhspan(-ANOMALY, ANOMALY, color=GREY, alpha=0.15, linewidth=0)
        for statistic, rows in own.groupby("statistic"):
            furthest = rows.loc[rows["anomaly"].abs().groupby(rows["period"]).idxmax()]
            panel.plot(furthest["period"], furthest["anomaly"], ".-", label=statistic)
        panel.set_title(str(name))
    figure.supylabel("Standard deviations from the usual", size=8)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
