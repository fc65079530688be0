"""Scores site by site: of a pooled model, at sites that it has not seen, and of a model for each."""

import pandas as pd

from fluxml.analysis.scores import LABELS, scores
from fluxml.evaluation.leaderboard import headlines
from fluxml.evaluation.results import CHOSEN, Results
from fluxml.evaluation.scoring import ensembles, is_single
from fluxml.report.figures import sites as draw
from fluxml.report.page import Figure, ReportTable, Section, show

DRAWN_MODELS = 6
DRAWN_SERIES = 40


def series_score(results: Results) -> str:
    """The score that series are compared by, which does not depend on their size."""
    if results.setup.task.family == "forecast":
        return "skill"
    return "nse" if "nse" in results.setup.study.scores else "r2"


def by_series(results: Results) -> pd.DataFrame:
    """Series × models: that score on the test rows, for the first target and lead."""
    rows = ensembles(results.scores)[lambda rows: is_single(rows) & (rows["split"] == "test")]
    rows = rows[(rows["variable"] == results.setup.task.targets[0]) & (rows["lead"] == rows["lead"].min())]
    return rows.pivot(index="series", columns="model", values=series_score(results)).dropna(
        subset=results.chosen
    )


def median_and_worst(values: pd.Series, score: str) -> str:
    return (
        f"a median {LABELS[score]} of {show(values.median())} over {len(values)} series "
        f"(the worst is {values.idxmin()}, with {show(values.min())})"
    )


def series_sections(results: Results) -> list[Section]:
    each = by_series(results)
    label = LABELS[series_score(results)]
    if len(each) < 2:
        return []
    shown = each[list(dict.fromkeys([results.chosen, *results.ranking]))[:DRAWN_MODELS]].sort_values(
        results.chosen
    )
    caption = f"Test {label} of each series{'; the lowest are drawn' if len(shown) > DRAWN_SERIES else ''}."
    figure = Figure.of("series_scores", caption, draw.by_series, shown.head(DRAWN_SERIES), label)
    return [
        Section(
            "Series",
            figures=[figure],
            points=[f"{k} is not tested: {v}." for k, v in results.untested.items()],
        )
    ]


def new_sites_section(results: Results, label: str, rows: pd.DataFrame) -> Section:
    """`rows` are the predictions of `label` for series that were left out."""
    score = series_score(results)
    rows = rows[rows["variable"] == results.setup.task.targets[0]]
    unseen = {
        k: scores(v["observed"].to_numpy(), v["predicted"].to_numpy())[score]
        for k, v in rows.groupby("series")
    }
    table = pd.DataFrame({"trained on": by_series(results)[label], "left out": unseen}).sort_values(
        "left out"
    )
    covered = rows["observed"].between(rows["lower"], rows["upper"]).mean()
    text = (
        f"At series that it was not trained on, one repeat of {label} has {median_and_worst(table['left out'], score)}, "
        f"and its intervals cover {100 * covered:.0f} %. Such a series is predicted as the mean over its five most "
        "similar known ones, with its own inputs."
    )
    caption = f"Test {LABELS[score]} of {label}."
    figure = Figure.of("new_sites", caption, draw.by_series, table.head(DRAWN_SERIES), LABELS[score])
    return Section(
        "New sites",
        [text],
        [ReportTable("new_sites", caption, table.rename_axis("series").reset_index())],
        [figure],
    )


def leaderboard_verdict(standings: pd.DataFrame, failed: dict[str, str], loss: str) -> list[str]:
    """`standings` is what `evaluation.leaderboard.standings` gives."""
    models = standings.drop(CHOSEN)
    first = models.index[0]
    count = int(standings.loc[CHOSEN, "series"])
    sentences = [
        f"Over {count} series, {first} has the best mean rank by {loss}, {models['mean rank'].iloc[0]:.2f}, "
        f"and wins at {models['wins'].iloc[0]}."
    ]
    if len(models) > 1:
        tied = list(models.index[1:][~(models["p"].iloc[1:] < 0.05)])
        sentences.append(
            f"Across the series, it cannot be told from {', '.join(tied)}."
            if tied
            else "It beats every other model."
        )
    if "median R²" in standings:
        own = standings.loc[CHOSEN]
        sentences.append(
            f"The chosen models have a median R² of {show(own['median R²'])}, and {show(own['worst R²'])} at worst."
        )
    return sentences + [f"{name} failed: {reason}" for name, reason in failed.items()]


def leaderboard_section(board: pd.DataFrame, standings: pd.DataFrame, loss: str) -> Section:
    caption = (
        f"By {loss}. '{CHOSEN}' is each series' own choice, made anew in each of its folds. The p-value is that of "
        "Wilcoxon's test across the series against the first model, corrected for the number of models (Holm)."
    )
    models = board[board["model"] != CHOSEN]
    losses = models.pivot(index="series", columns="model", values="loss").dropna(how="all")
    above = 100 * (losses.div(losses.min(axis=1), axis=0) - 1)[standings.index.drop(CHOSEN)]
    figure = Figure.of(
        "leaderboard",
        "A point for each series, and their median.",
        draw.by_model,
        above,
        f"{loss} above the series' best (%)",
    )
    chosen = headlines(board).drop(columns="chosen").dropna(axis=1, how="all")
    chosen["model"] = chosen["series"].map(board[board["chosen"]].set_index("series")["model"])
    tables = [
        ReportTable("standings", caption, standings.rename_axis("model").reset_index(), folded=False),
        ReportTable(
            "chosen",
            "The model that each series chose. With folds, the scores are those of each fold's own winner.",
            chosen.rename(columns=LABELS),
        ),
    ]
    return Section("Leaderboard", tables=tables, figures=[figure])
