"""Observed against predicted."""

import pandas as pd

from fluxml.evaluation.results import Results
from fluxml.report.figures import fit
from fluxml.report.page import Figure, Section

PANELS = 9
DRAWN_TARGETS = 4


def best_measured(rows: pd.DataFrame, variable: str) -> tuple[str, pd.DataFrame]:
    """The series with the most rows of a variable at the first lead, and those rows."""
    shown = rows[(rows["variable"] == variable) & (rows["lead"] == rows["lead"].min())]
    series = shown["series"].value_counts(sort=False)[::-1].idxmax()
    return series, shown[shown["series"] == series]


def prediction_section(results: Results) -> Section:
    table, figures = results.setup.table, []
    models = {label: results.scored_rows(label) for label in results.ranking[:PANELS]}
    best = results.scored_rows(results.best)
    for number, name in enumerate(results.setup.task.targets[:DRAWN_TARGETS], 1):
        shown = (best["variable"] == name) & (best["lead"] == best["lead"].min())
        ahead = ", one step ahead" if best["lead"].min() else ""
        (series, rows), label = best_measured(best, name), table.label(name)
        caption = f"{name} at {series}, observed and by {results.best}{ahead}."
        figures.append(Figure.of(f"series_{number}", caption, fit.series, rows, table.step, label))
        caption = f"Predicted against observed {name} on the test rows{ahead}, with the 1:1 line. Lighter means more rows."
        each = {model: rows[shown] for model, rows in models.items()}
        if results.unlike_series:
            by = "group" if best["group"].notna().any() else "series"
            each = dict(list(best[shown].groupby(by, observed=True))[-PANELS:])
            caption = f"{results.best}. {caption}"
        figures.append(
            Figure.of(f"scatter_{number}", caption, fit.scatter, each, label, not results.unlike_series)
        )
    return Section("Observed and predicted", figures=figures)
