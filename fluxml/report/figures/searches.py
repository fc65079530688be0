"""The course of searches for starting weights and for a hidden size."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from fluxml.report.style import BLUE, INK, RED, panels

Repeats = Sequence[Mapping[str, Sequence[float]]]


class PlainLog(LogFormatter):
    """Labels a logarithmic axis with ordinary numbers."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.4g}" if super().__call__(x, pos) else ""


def fitness_curves(models: Mapping[str, Mapping[str, Repeats]]) -> Figure:
    """Each model has the curves of two searches, by their names."""
    figure, axes = panels(len(models), 3, 3.0 if len(models) < 3 else 2.2)
    for panel, (label, searches) in zip(axes, models.items(), strict=True):
        for (name, repeats), colour in zip(searches.items(), (BLUE, RED), strict=True):
            count, best, mean, plain = (
                pd.DataFrame([repeat[key] for repeat in repeats]).ffill(axis=1)
                for key in ("evaluations", "best_fitness", "mean_fitness", "plain_fitness")
            )
            panel.plot(count.mean(), best.mean(), ".-", color=colour, markersize=3, label=f"{name}: best")
            panel.plot(count.mean(), mean.mean(), ":", color=colour, label=f"{name}: mean")
        panel.axhline(plain[0].mean(), color=INK, linestyle="--", linewidth=0.8, label="plain initialisation")
        panel.set(title=label, xlabel="Evaluations", yscale="log")
        panel.yaxis.set_major_formatter(PlainLog())
        panel.yaxis.set_minor_formatter(PlainLog(minor_thresholds=(2, 0.5)))
    axes[0].set_ylabel("Fitness")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


def error_by_size(errors: pd.Series, label: str) -> Figure:
    figure, (axes,) = panels()
    axes.plot(errors.index, errors, "o-", color=BLUE, markersize=3)
    axes.plot(errors.idxmin(), errors.min(), "o", color=RED, label="chosen")
    axes.set(xlabel="Hidden nodes", ylabel=label)
    axes.locator_params("x", integer=True)
    axes.legend()
    return figure
