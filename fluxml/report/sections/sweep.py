"""A sweep's part of the report."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from fluxml.evaluation.finalists import best_of_each, saved_trials
from fluxml.evaluation.results import Results
from fluxml.evaluation.trials import Trials
from fluxml.report.figures import sweep as draw
from fluxml.report.page import Figure, ReportTable, Section, show
from fluxml.report.sections.verdict import difference, objective_label
from fluxml.tuning.search import TrialRecord

BEST_SHOWN = 10
LEADING = ["number", "state", "value"]


def trial_table(records: list[TrialRecord], trials: Trials) -> pd.DataFrame:
    """A setting is empty where it did not apply, and the value where the trial was not completed."""
    searches = trials.search.searches.values()
    names = list(dict.fromkeys(name for search in searches for name in search.space.dimensions))
    rows = [(r.number, r.state, r.value, r.model, *map(r.point.get, names)) for r in records]
    table = pd.DataFrame(rows, columns=[*LEADING, "model", *names], dtype=object)
    if len(trials.turns) > 1:
        table["turn"] = [record.turn for record in records]
    return table.convert_dtypes().astype({"number": int, "state": str, "value": float, "model": str})


def sweep_remarks(
    results: Results, trials: Trials, records: list[TrialRecord], kept: Sequence[str]
) -> list[str]:
    """For the verdict. `kept` are the settings of a resumed sweep that differ from today's defaults."""
    own = saved_trials(records, refit=bool(results.final))
    remarks = _against_default(results, trials, next(iter(best_of_each(own))))
    if len(trials.turns) > 1:
        remarks.append(_by_turn(trials, records, own[0].turn if results.final else len(trials.turns)))
    if kept:
        remarks.append(
            f"The sweep keeps the settings that it began with, and not today's defaults: {', '.join(kept)}."
        )
    return remarks


def _against_default(results: Results, trials: Trials, model: str) -> list[str]:
    """`model` is that of the best trial. The defaults of several models that take turns are not refitted."""
    default = trials.defaults[model].label
    if default not in results.scored:
        return (
            [] if len(trials.turns) > 1 else [f"No trial did better than {model} with its default settings."]
        )
    tuned, untuned = results.validation_losses[[model, default]]
    change = "lowers" if tuned < untuned else "does not lower"
    kept = f", so {results.best} is registered" if tuned >= untuned and results.best != model else ""
    whose = f" of {model}" if len(trials.defaults) > 1 else ""
    return [
        f"Tuning {change} the validation {objective_label(results)}{whose}: {show(tuned)} against {show(untuned)} "
        f"with the default settings{kept}. {model} {difference(results, model, default)}."
    ]


def _by_turn(trials: Trials, records: list[TrialRecord], saved: int) -> str:
    counts = Counter(record.turn for record in records)
    sentence = (
        f"Each of the {len(trials.turns)} turns searched on its own validation months, in "
        f"{', '.join(str(counts[turn]) for turn in trials.turns)} trials, and tuned models are registered with the "
        f"settings of turn {saved}."
    )
    completed = {(record.turn, record.model) for record in records if record.state == "COMPLETE"}
    if len(completed) < len(trials.search.searches):
        sentence += (
            " A model without a completed trial in a turn has its default settings there: give more --trials."
        )
    return sentence


def _turn_table(table: pd.DataFrame) -> ReportTable:
    best = table[table["state"] == "COMPLETE"].sort_values(["turn", "value"]).drop_duplicates("turn")
    shown = best.set_index("turn").drop(columns="state").dropna(axis=1, how="all").reset_index()
    return ReportTable("sweep_turns", "The best trial of each turn. Each value is from other months.", shown)


def _shares(table: pd.DataFrame, records: list[TrialRecord]) -> ReportTable:
    seconds = [record.facts.get("seconds", 0) for record in records]
    shares = (
        table[["model", "value"]]
        .assign(pruned=table["state"] == "PRUNED", seconds=seconds)
        .groupby("model")
        .agg(
            trials=("value", "size"),
            pruned=("pruned", "sum"),
            seconds=("seconds", "sum"),
            first=("value", lambda values: values.iloc[0]),
            best=("value", "min"),
        )
    )
    caption = "What each model got of the budget, and the values of its first and its best trial."
    return ReportTable("sweep_models", caption, shares.sort_values("best").reset_index())


def _settings(trials: Trials, best: dict[str, TrialRecord]) -> ReportTable:
    rows = []
    for model, record in best.items():
        defaults = trials.defaults[model].settings
        names = trials.search.searches[model].space.dimensions
        rows += [(model, name, record.point.get(name), defaults[name]) for name in names]
    frame = pd.DataFrame(rows, columns=["model", "setting", "best", "default"], dtype=object)
    return ReportTable("sweep_settings", "The best trial's settings.", frame)


def sweep_section(results: Results, trials: Trials, records: list[TrialRecord]) -> Section:
    """Of several turns, the one whose settings are saved is shown in full."""
    shown = saved_trials(records, refit=bool(results.final))
    table = trial_table(shown, trials).drop(columns="turn", errors="ignore")
    label = f"Validation {objective_label(results)}"
    states = Counter(record.state for record in records)
    each = best_of_each(shown)
    best = next(iter(each.values()))
    search = trials.search.search_of(best)
    several = len(trials.turns) > 1
    turn = f" of turn {best.turn}" if several else ""
    scope = " The figures show that turn." if several else ""
    complete = table[table["state"] == "COMPLETE"].sort_values("value", kind="stable")
    own = complete.loc[complete["model"] == best.model, [*LEADING, *search.space.dimensions]].convert_dtypes()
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
            f"Each completed trial of {best.model}, as a line. The darker, the better; the best is red.",
            draw.parallel_coordinates,
            own,
            logarithmic,
            label,
        ),
    ]
    if importance := search.importance():
        caption = (
            f"How far each setting sets apart the better half of the {len(own)} completed trials (PED-ANOVA)."
        )
        figures.insert(1, Figure.of("sweep_importance", caption, draw.importance, pd.Series(importance)))
    errors = Counter(record.facts["error"] for record in records if "error" in record.facts)
    return Section(
        "The sweep",
        [
            f"Of {len(records)} trials, {states['COMPLETE']} were completed, {states['PRUNED']} pruned and "
            f"{states['FAIL']} failed. Trial {best.number} was the best{turn}, at {show(best.value)}.{scope}",
            "A trial is one seed, fitted on training rows and scored on validation rows. The best of many "
            "validation scores flatters the winner; its test score does not.",
        ],
        [
            *([_turn_table(trial_table(records, trials))] if several else []),
            *([_shares(table, shown)] if len(trials.defaults) > 1 else []),
            _settings(trials, each),
            ReportTable(
                "sweep_best_trials",
                "The best trials.",
                complete.drop(columns="state").head(BEST_SHOWN).dropna(axis=1, how="all"),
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
