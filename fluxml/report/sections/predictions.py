"""Observed against predicted."""

import pandas as pd

from fluxml.evaluation.results import Results
from fluxml.report.figures import fit
from fluxml.report.page import Figure, Section
from fluxml.report.sections.comparison import DRAWN_MODELS
from fluxml.report.sections.verdict import in_a_sentence, objective_label

PANELS = 9
DRAWN_TARGETS = 4


def best_measured(rows: pd.DataFrame, variable: str) -> tuple[str, pd.DataFrame]:
    """The series with the most rows of a variable at the first lead, and those rows."""
    shown = rows[(rows["variable"] == variable) & (rows["lead"] == rows["lead"].min())]
    series = shown["series"].value_counts(sort=False)[::-1].idxmax()
    return series, shown[shown["series"] == series]


def overview_section(results: Results) -> Section:
    """The models' errors and the chosen one's fit, for the first screen."""
    table = results.setup.table
    name = results.setup.task.targets[0]
    best = results.chosen
    labels = list(dict.fromkeys([best, *results.ranking]))[:DRAWN_MODELS]
    baseline = [results.compared[label].fit.candidate.kind.baseline for label in labels]
    tests = results.comparison.loc[labels].assign(baseline=baseline)
    error = objective_label(results)
    if error in ("RMSE", "MAE") and (unit := table.variables[name].unit):
        error += f" ({unit})"
    rows = results.chosen_rows()
    rows = rows[(rows["variable"] == name) & (rows["lead"] == rows["lead"].min())]
    caption = (
        "Left: the chosen model is orange, and baselines are grey. A bar is the 95 % interval of the difference from "
        f"the chosen model. Right: its fit{', one step ahead' if rows['lead'].min() else ''}, with the 1:1 line"
        f"{' and the R² of the median series' if rows['series'].nunique() > 1 else ''}."
    )
    return Section(
        "",
        figures=[Figure.of("overview", caption, fit.overview, tests, best, error, rows, table.label(name))],
    )


def prediction_section(results: Results) -> Section:
    table = results.setup.table
    figures = []
    models = {label: results.scored_rows(label) for label in results.ranking[:PANELS]}
    best = results.chosen_rows()
    for number, name in enumerate(results.setup.task.targets[:DRAWN_TARGETS], 1):
        shown = (best["variable"] == name) & (best["lead"] == best["lead"].min())
        ahead = ", one step ahead" if best["lead"].min() else ""
        series, rows = best_measured(best, name)
        label = table.label(name)
        caption = f"{name} at {series}, observed and by {in_a_sentence(results.chosen)}{ahead}."
        figures.append(Figure.of(f"series_{number}", caption, fit.series, rows, table.step, label))
        caption = f"Predicted against observed {name} on the test rows{ahead}, with the 1:1 line. Lighter means more rows."
        each = {model: rows[shown] for model, rows in models.items()}
        if results.unlike_series:
            by = "group" if best["group"].notna().any() else "series"
            each = dict(list(best[shown].groupby(by, observed=True))[-PANELS:])
            caption = f"{results.chosen}. {caption}"
        if len(each) > 1 or number > 1:  # the overview has the other
            figures.append(
                Figure.of(f"scatter_{number}", caption, fit.scatter, each, label, not results.unlike_series)
            )
    return Section("Observed and predicted", figures=figures)
