"""The score tables, the spread over repeats and the learning curves."""

import pandas as pd

from fluxml.analysis.scores import LABELS, RELATIVE
from fluxml.data.splits import Role
from fluxml.evaluation.results import CHOSEN, Results, pooled
from fluxml.evaluation.scoring import ENSEMBLE, GROUP, ensembles, is_single
from fluxml.report.figures import training
from fluxml.report.page import Figure, ReportTable, Section, show_spread
from fluxml.report.sections.verdict import in_a_sentence, objective_label

DRAWN_MODELS = 20
DRAWN_CURVES = 8
_UNITLESS = {*RELATIVE, "mape", "mre", "n", "coverage", "skill", "pit"}


def _by_model(results: Results, scores: pd.DataFrame) -> pd.DataFrame:
    """Scores in the order of the ranking, without the keys that are the same throughout."""
    order = {label: place for place, label in enumerate(results.order)}
    keys = ["model", *(key for key in ("split", "series", "variable", "lead") if scores[key].nunique() > 1)]
    shown = [*keys, "n", *results.setup.study.scores, "coverage", "width"]
    ordered = scores.sort_values("model", key=lambda labels: labels.map(order), kind="stable")
    return ordered[list(dict.fromkeys(shown))].rename(columns=LABELS)


def _test_scores(results: Results) -> pd.DataFrame:
    """Test scores over all series, for the first target at the first lead."""
    scores = results.scores.query("split == 'test'")
    scores = scores[
        (scores["variable"] == results.setup.task.targets[0]) & (scores["lead"] == scores["lead"].min())
    ]
    return pooled(scores)


def score_table(results: Results) -> pd.DataFrame:
    """One row a model, best on validation first. Where the folds' winners differ, their row leads."""
    table = _by_model(results, ensembles(_test_scores(results))).drop(columns="n")
    losses = {label: results.loss(scored, Role.VALIDATION) for label, scored in results.compared.items()}
    table.insert(1, f"validation {objective_label(results)}", table["model"].map(losses))
    return table.assign(**{"against the chosen": table["model"].map(results.comparison["outcome"])})


def score_caption(results: Results) -> str:
    setup = results.setup
    scores = _test_scores(results)
    lead = f", {scores['lead'].iloc[0]} step ahead" if scores["lead"].iloc[0] else ""
    caption = f"Test scores for {setup.table.label(setup.task.targets[0])}{lead}, on {scores['n'].iloc[0]:,} values."
    if len(setup.table.series) > 1 and (relative := [LABELS[s] for s in setup.study.scores if s in RELATIVE]):
        caption += f" {', '.join(relative)}: the median series', as pooling would inflate it."
    if results.chosen == CHOSEN:
        caption += f" '{CHOSEN}' is each fold's own winner."
    return caption


def _fold_table(results: Results) -> ReportTable:
    columns = {}
    for number, fold in enumerate(results.folds, 1):
        scored = fold.scored | {CHOSEN: fold.winner}
        columns[f"fold {number}"] = {label: fold.loss(scored[label], Role.TEST) for label in results.order}
    winners = ", ".join(fold.best for fold in results.folds)
    caption = f"The test {objective_label(results)} in each fold. On their validation rows, the folds chose {winners}."
    return ReportTable("folds", caption, pd.DataFrame(columns).rename_axis("model").reset_index())


def score_section(results: Results) -> Section:
    scores = ensembles(results.scores)
    tests = results.comparison.rename_axis("model").reset_index()
    tables = [ReportTable("scores", score_caption(results), score_table(results), folded=False)]
    if len(tests) > 1:
        caption = (
            f"Each model's test {objective_label(results)} (loss) minus that of {in_a_sentence(results.chosen)}, "
            "with a 95 % interval from a block bootstrap over time. The p-values are corrected for the number "
            "of models (Holm)."
        )
        tables.append(ReportTable("significance", caption, tests))
    if results.has_folds:
        tables.append(_fold_table(results))
    parts = pooled(scores)[
        lambda rows: rows["split"].str.startswith("test_") & (rows["lead"] == rows["lead"].min())
    ]
    if len(parts):
        caption = "Parts of the test period. Rows with missing or suspect inputs, or a short history, are scored only here."
        tables.append(
            ReportTable("scores_by_part", caption, _by_model(results, parts).assign(split=parts["split"]))
        )
    tested = scores[(scores["split"] == "test") & (scores["lead"] == scores["lead"].min())]
    grouped = tested[
        tested["series"].str.removeprefix(GROUP).isin(results.target_rows["group"].cat.categories)
    ]
    if len(grouped):
        each = _by_model(results, grouped.assign(series=grouped["series"].str.removeprefix(GROUP)))
        tables.append(
            ReportTable(
                "scores_by_kind", "Each kind of series by itself.", each.sort_values("series", kind="stable")
            )
        )
    first = scores[
        (scores["model"] == results.chosen)
        & (scores["split"] == "test")
        & (scores["lead"] == scores["lead"].min())
    ]
    if len(first) > 1:
        each = _by_model(results, first[is_single(first)])
        tables.append(ReportTable("scores_by_series", "The chosen model for each series and variable.", each))
    text = ["Every model is scored on the same measured rows. Its prediction is the mean over its repeats."]
    for label, scored in results.scored.items():
        if weights := sorted(scored.fit.weights.items(), key=lambda item: -item[1]):
            terms = " + ".join(f"{weight:.2f} {name}" for name, weight in weights)
            text.append(f"{label} is {terms}{' in the last fold' if results.has_folds else ''}.")
    return Section("Scores", text, tables)


def training_section(results: Results) -> Section:
    setup = results.setup
    labels = results.ranking[:DRAWN_MODELS]
    scores = _test_scores(results).set_index("model").drop(CHOSEN, errors="ignore")
    repeats = scores[scores["repeat"] != ENSEMBLE]
    means = ensembles(scores)
    names = [name for name in setup.study.scores if repeats[name].notna().any()] or ["rmse"]
    grouped = repeats.groupby("model")[names]
    spread = show_spread(grouped.mean(), grouped.std())
    spread = spread.rename(columns=LABELS).assign(repeats=grouped.size()).loc[results.ranking].reset_index()
    spread["seconds"] = [round(results.scored[label].fit.seconds) for label in results.ranking]

    unit = setup.table.variables[setup.task.targets[0]].unit
    axes = {s: f"{LABELS[s]} ({unit})" if unit and s not in _UNITLESS else LABELS[s] for s in names[:3]}
    caption = "Test scores of each repeat and of their mean prediction."
    figures = []
    if len(repeats) > len(means):
        figures.append(
            Figure.of("repeats", caption, training.spread, repeats.loc[labels], means.loc[labels], axes)
        )
    curves = {label: results.scored[label].fit.curves for label in results.ranking}
    drawn = [(label, each) for label, each in curves.items() if each and each[0].get("validation_loss")]
    if drawn:
        caption = "Learning curves of the fit on training rows, one line a repeat."
        figures.append(
            Figure.of("learning_curves", caption, training.learning_curves, dict(drawn[:DRAWN_CURVES]))
        )
    report_table = ReportTable(
        "repeats",
        "Test scores of single repeats: mean ± standard deviation. Seconds are for all repeats.",
        spread,
    )
    return Section("Repeats", tables=[report_table], figures=figures)
