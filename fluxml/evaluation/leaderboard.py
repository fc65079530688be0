"""Comparing models across sites, each of which has been evaluated by itself."""

import numpy as np
import pandas as pd
from scipy import stats

from fluxml.analysis.significance import holm
from fluxml.data.splits import Role
from fluxml.evaluation.results import CHOSEN, Results, pooled
from fluxml.evaluation.scoring import ensembles


def entries_of(results: Results) -> pd.DataFrame:
    """One site's rows of the leaderboard. `loss` is the objective on the test rows, and `chosen` the saved model.

    Where that model did not win every fold, the row `CHOSEN` has the scores of the folds' own winners.
    """
    tested = ensembles(pooled(results.scores)).query("split == 'test'")
    first = (
        tested[tested["variable"] == results.setup.task.targets[0]]
        .drop_duplicates("model")
        .set_index("model")
    )
    scores = first[list(dict.fromkeys(["n", "r2", *results.setup.study.scores, "coverage"]))]
    losses = {"validation_loss": results.validation_losses, "loss": results.comparison["loss"]}
    entries = pd.DataFrame(losses).join(scores)
    if results.chosen != results.best:
        entries.loc[CHOSEN] = entries.loc[results.chosen]
        entries.loc[CHOSEN, "validation_loss"] = results.loss(results.headline, Role.VALIDATION)
    entries = entries.rename_axis("model").reset_index()
    return entries.assign(chosen=entries["model"] == results.best)


def leaderboard(entries: dict[str, pd.DataFrame], failed: dict[str, str]) -> pd.DataFrame:
    """A row for each series and model, with its rank by `loss`, and one with the `error` for a series that failed."""
    rows = [own.assign(series=name, rank=_ranks(own)) for name, own in entries.items()]
    errors = pd.DataFrame({"series": list(failed), "error": list(failed.values()), "chosen": False})
    board = pd.concat([*rows, errors], ignore_index=True).sort_values(["series", "rank"], ignore_index=True)
    first = ["series", "model", "rank", "chosen"]
    return (
        board[[*first, *board.columns.drop(first)]]
        .convert_dtypes(convert_floating=False, convert_string=False)
        .astype({"chosen": bool})
    )


def _ranks(entries: pd.DataFrame) -> pd.Series:
    """The models are ranked among themselves. The folds' winners get the place that they would take."""
    is_model = entries["model"] != CHOSEN
    losses = entries["loss"][is_model]
    places = entries["loss"].map(lambda loss: 1 + (losses < loss).sum())
    return places.mask(is_model, losses.rank()).astype(float)


def headlines(board: pd.DataFrame) -> pd.DataFrame:
    """For each series, the row that scores its choice of model."""
    winners = board["model"] == CHOSEN
    return board[winners | (board["chosen"] & ~board["series"].isin(board["series"][winners]))]


def standings(board: pd.DataFrame) -> pd.DataFrame:
    """Each model over all series, best first, and last what choosing for each series gives."""
    rows = board.dropna(subset="model").astype({"rank": float, "loss": float})
    models = rows[rows["model"] != CHOSEN]
    rows = pd.concat([models, headlines(rows).assign(model=CHOSEN)], ignore_index=True)
    by_model = rows.groupby("model")
    table = pd.DataFrame({"series": by_model.size(), "mean rank": by_model["rank"].mean()})
    wins = rows["rank"] <= rows["series"].map(models.groupby("series")["rank"].min())
    table["wins"] = wins.groupby(rows["model"]).sum()
    order = [*table.drop(CHOSEN).sort_values("mean rank", kind="stable").index, CHOSEN]
    losses = rows.pivot(index="series", columns="model", values="loss")
    ratios = losses.div(losses[order[0]], axis=0)
    table[f"mean loss above {order[0]} %"] = 100 * (ratios.mean() - 1)
    table["p"] = holm(np.log(ratios[order[1:-1]]).apply(_paired).astype(float))
    if "r2" in rows:
        table["median R²"] = by_model["r2"].median()
        table["worst R²"] = by_model["r2"].min()
    return table.loc[order]


def _paired(differences: pd.Series) -> float:
    differing = differences[np.isfinite(differences) & (differences != 0)]
    return float(stats.wilcoxon(differing).pvalue) if len(differing) else 1.0
