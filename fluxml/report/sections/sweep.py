"""A sweep's part of the report."""

from collections import Counter

import pandas as pd

from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.results import Results
from fluxml.report.figures import sweep as draw
from fluxml.report.page import Figure, ReportTable, Section, show
from fluxml.report.sections.verdict import difference, objective_label
from fluxml.tuning.search import Search, TrialRecord
from fluxml.tuning.space import SearchSpace

BEST_SHOWN = 10


def trial_table(records: list[TrialRecord], space: SearchSpace) -> pd.DataFrame:
    """A setting is empty where it did not apply, and the value where the trial was not completed."""
    rows = [(r.number, r.state, r.value, *map(r.point.get, space.dimensions)) for r in records]
    table = pd.DataFrame(rows, columns=["number", "state", "value", *space.dimensions], dtype=object)
    return table.convert_dtypes().astype({"number": int, "state": str, "value": float})


def against_default(results: Results, default: Candidate) -> str:
    tuned, untuned = results.validation_losses[[default.model, default.label]]
    change, kept = (
        ("lowers", "") if tuned < untuned else ("does not lower", f", so {results.best} is registered")
    )
    return (
        f"Tuning {change} the validation {objective_label(results)}: {show(tuned)} against {show(untuned)} with the "
        f"default settings{kept}. {default.model} {difference(results, default.model, default.label)}."
    )


def sweep_section(
    results: Results, default: Candidate, search: Search, records: list[TrialRecord], best: TrialRecord
) -> Section:
    table, label = trial_table(records, search.space), f"Validation {objective_label(results)}"
    states = Counter(table["state"])
    defaults = default.kind(**default.params).get_params(deep=False)
    settings = pd.DataFrame(
        [(name, best.point.get(name), defaults[name]) for name in search.space.dimensions],
        columns=["setting", "best", "default"],
        dtype=object,
    )
    complete = table[table["state"] == "COMPLETE"].sort_values("value", kind="stable")
    places = pd.DataFrame([record.facts for record in records]).reindex(
        columns=["node", "device", "gpu", "seconds"]
    )
    places = (
        places.groupby(["node", "device", "gpu"])["seconds"].agg(trials="size", seconds="sum").reset_index()
    )
    logarithmic = {name for name, dimension in search.space.dimensions.items() if dimension.log}
    figures = [
        Figure.of("sweep_history", "Each trial's score, and the best so far.", draw.history, table, label),
        Figure.of(
            "sweep_coordinates",
            "The settings of each completed trial, as a line. The darker, the better; the best is red.",
            draw.parallel_coordinates,
            complete,
            logarithmic,
            label,
        ),
    ]
    if importance := search.importance():
        caption = f"How far each setting sets apart the better half of the {len(complete)} completed trials (PED-ANOVA)."
        figures.insert(1, Figure.of("sweep_importance", caption, draw.importance, pd.Series(importance)))
    errors = Counter(record.facts["error"] for record in records if "error" in record.facts)
    return Section(
        "The sweep",
        [
            f"Of {len(table)} trials, {states['COMPLETE']} were completed, {states['PRUNED']} pruned and "
            f"{states['FAIL']} failed. Trial {best.number} was the best, at {show(best.value)}.",
            "A trial is one seed, fitted on training rows and scored on validation rows. The best of many "
            "validation scores flatters the winner; its test score does not.",
        ],
        [
            ReportTable("sweep_settings", "The best trial's settings.", settings),
            ReportTable(
                "sweep_best_trials", "The best trials.", complete.drop(columns="state").head(BEST_SHOWN)
            ),
            ReportTable(
                "sweep_places",
                "Where the trials ran.",
                places if places["gpu"].any() else places.drop(columns="gpu"),
            ),
        ],
        figures,
        [f"{count} failed with {error}" for error, count in errors.most_common(5)],
    )
