"""Comparing models across sites, each of which has been evaluated by itself."""

import numpy as np
import pandas as pd
from scipy import stats

from fluxml.analysis.significance import holm
from fluxml.evaluation.results import Results, pooled
from fluxml.evaluation.scoring import ensembles

CHOSEN = "chosen on validation"


def entries_of(results: Results) -> pd.DataFrame:
    """One site's rows of the leaderboard. `loss` is the objective on the test rows."""
    tested = ensembles(pooled(results.scores)).query("split == 'test'")
    first = (
        tested[tested["variable"] == results.setup.task.targets[0]]
        .drop_duplicates("model")
        .set_index("model")
    )
    scores = first[list(dict.fromkeys(["n", "r2", *results.setup.study.scores, "coverage"]))]
    losses = {"validation_loss": results.validation_losses, "loss": results.comparison["loss"]}
    entries = pd.DataFrame(losses).join(scores).rename_axis("model").reset_index()
    return entries.assign(chosen=entries["model"] == results.best)


def leaderboard(entries: dict[str, pd.DataFrame], failed: dict[str, str]) -> pd.DataFrame:
    """A row for each series and model, with its rank by `loss`, and one with the `error` for a series that failed."""
    rows = [own.assign(series=name, rank=own["loss"].rank()) for name, own in entries.items()]
    errors = pd.DataFrame({"series": list(failed), "error": list(failed.values()), "chosen": False})
    board = pd.concat([*rows, errors], ignore_index=True).sort_values(["series", "rank"], ignore_index=True)
    first = ["series", "model", "rank", "chosen"]
    return (
        board[[*first, *board.columns.drop(first)]]
        .convert_dtypes(convert_floating=False, convert_string=False)
        .astype({"chosen": bool})
    )


def standings(board: pd.DataFrame) -> pd.DataFrame:
    """Each model over all series, best first, and last what choosing for each series gives."""
    rows = board.dropna(subset="model").astype({"rank": float, "loss": float})
    rows = pd.concat([rows, rows[rows["chosen"]].assign(model=CHOSEN)])
    by_model = rows.groupby("model")
    table = pd.DataFrame({"series": by_model.size(), "mean rank": by_model["rank"].mean()})
    table["wins"] = (
        (rows["rank"] == rows.groupby("series")["rank"].transform("min")).groupby(rows["model"]).sum()
    )
    order = [*table.drop(CHOSEN).sort_values("mean rank", kind="stable").index, CHOSEN]
    losses = rows.pivot(index="series", columns="model", values="loss")
    ratios = losses.div(losses[order[0]], axis=0)
    table[f"mean loss above {order[0]} %"] = 100 * (ratios.mean() - 1)
    table["p"] = holm(np.log(ratios[order[1:-1]]).apply(_paired).astype(float))
    if "r2" in rows:
        table["median R²"], table["worst R²"] = by_model["r2"].median(), by_model["r2"].min()
    return table.loc[order]


def _paired(differences: pd.Series) -> float:
    differing = differences[np.isfinite(differences) & (differences != 0)]
    return float(stats.wilcoxon(differing).pvalue) if len(differing) else 1.0
