"""A champion and its challenger, on measurements that neither was fitted to when it predicted them."""

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from fluxml.analysis.scores import LABELS
from fluxml.analysis.significance import UNTESTED, compare_losses
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.held_out import plain_rows
from fluxml.evaluation.new_rows import SavedModel, hindcast
from fluxml.evaluation.scoring import row_losses
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.task import KEYS
from fluxml.settings import Settings

MARGIN = 0.01  # a challenger whose loss is higher by more is worse, even if the rows are too few to prove it
FEWEST_VALUES = 20  # or half of the challenger's test, where that is less
SIDES = ["champion", "challenger"]


class Contender(NamedTuple):
    """`held_out` are the test predictions that the model keeps, and `table` is its own reading of the data."""

    model: SavedModel
    held_out: pd.DataFrame | None
    table: Table


class Comparison(Settings):
    """Each pair holds the champion's figure and then the challenger's."""

    objective: str
    values: int
    first: datetime
    last: datetime
    losses: tuple[float, float]
    coverages: tuple[float, float]
    p: float | None
    outcome: str

    @property
    def is_worse(self) -> bool:
        champion, challenger = self.losses
        return self.outcome == "worse" or not challenger <= (1 + MARGIN) * champion

    def __str__(self) -> str:
        relations = {"better": "better than", UNTESTED: "not told from"}
        relation = "worse than" if self.is_worse else relations.get(self.outcome, "within noise of")
        test = UNTESTED if self.p is None else f"p = {self.p:.2g}"
        if self.is_worse and self.outcome != "worse":
            test = f"over {MARGIN:.0%} higher, which is enough; {test}"
        return (
            f"The challenger is {relation} the champion: {self.objective} {self.losses[1]:.4g} against "
            f"{self.losses[0]:.4g} ({test}), on {self.values:,} values from {self.first:%Y-%m-%d} to "
            f"{self.last:%Y-%m-%d} that both predicted without having seen them."
        )


def compare(champion: Contender, challenger: Contender) -> Comparison:
    """By the champion's objective, on the rows that both would score. An InputError says why that cannot be done."""
    _check_scope(champion.model.predictor, challenger.model.predictor)
    _check_data(champion, challenger)
    rows = _shared_rows(champion, challenger)
    objective = champion.model.card.objective
    losses = pd.DataFrame(
        {side: row_losses(rows, rows[f"predicted_{side}"].to_numpy(), objective) for side in SIDES}
    )
    losses = losses.dropna()
    tested_on = 0 if challenger.held_out is None else len(challenger.held_out)
    if len(losses) < max(1, min(FEWEST_VALUES, math.ceil(tested_on / 2))):
        raise InputError(
            f"Only {len(losses)} measured values were held out from both the champion and the challenger, which "
            "is too few. Give newer measurements."
        )
    rows = rows.loc[losses.index]
    squares = pd.Series(
        {side: np.mean((rows[f"predicted_{side}"] - rows["observed"]) ** 2) for side in SIDES}
    )
    root = objective == "rmse"
    tested = compare_losses(losses, rows["time"].to_numpy(), "champion", root, 0, None if root else squares)
    is_scaled = objective != "mape" and (rows["unit"] != 1).any()
    p = tested.loc["challenger", "p"]
    return Comparison(
        objective=f"scaled {LABELS[objective]}" if is_scaled else LABELS[objective],
        values=len(rows),
        first=rows["time"].min(),
        last=rows["time"].max(),
        losses=tuple(tested["loss"]),
        coverages=tuple(
            rows["observed"].between(rows[f"lower_{s}"], rows[f"upper_{s}"]).mean() for s in SIDES
        ),
        p=None if np.isnan(p) else p,
        outcome=tested.loc["challenger", "outcome"],
    )


def _check_scope(champion: Predictor, challenger: Predictor) -> None:
    """Whoever relies on the champion must get from the challenger all that they get today."""
    steps = [side.layout.step for side in (champion, challenger)]
    if pd.tseries.frequencies.to_offset(steps[0]) != pd.tseries.frequencies.to_offset(steps[1]):
        raise InputError(f"The champion has steps of {steps[0]}, and the challenger of {steps[1]}.")
    if challenger.task.horizon < champion.task.horizon:
        raise InputError(
            f"The champion forecasts {champion.task.horizon} steps ahead, and the challenger only "
            f"{challenger.task.horizon}."
        )
    if champion.identity and challenger.identity and len(champion.identity.stations) > 1:
        lacking = [name for name in champion.identity.stations if name not in challenger.identity.stations]
        if lacking:
            more = f" and {len(lacking) - 1} more series" if len(lacking) > 1 else ""
            raise InputError(f"The champion knows {lacking[0]}{more}, and the challenger does not.")


def _check_data(champion: Contender, challenger: Contender) -> None:
    table = challenger.table
    if not challenger.model.predictor.is_at_home(table):
        raise InputError(
            f"{table.name} is not known to come from the challenger's site. Give a file that names the station, or "
            "one that also holds some of the rows that the challenger was trained on."
        )
    seen_until = champion.model.card.seen_until
    if table.time.max() < seen_until:
        raise InputError(
            f"{table.name} ends on {table.time.max():%Y-%m-%d}, and the champion has learned from rows up to "
            f"{seen_until:%Y-%m-%d}. Give newer measurements."
        )


def _shared_rows(champion: Contender, challenger: Contender) -> pd.DataFrame:
    """Both sides' predictions beside the measurements, as the challenger's study would screen them today."""
    table = challenger.model.predictor.prepared(challenger.table)
    old, new = (_unseen_predictions(side, table.series) for side in (champion, challenger))
    rows = old.merge(new, on=KEYS, suffixes=[f"_{side}" for side in SIDES])
    keys = pd.DataFrame(
        {"time": table.time.as_unit("us"), "series": table.frame["series"].astype("str").to_numpy()}
    )
    measured = pd.concat(
        keys.assign(variable=name, observed=table.measured(name))
        for name in challenger.model.predictor.task.targets
    )
    rows = rows.merge(measured.dropna(), on=["time", "series", "variable"])
    return rows.assign(unit=rows["unit_challenger"].fillna(rows["unit_champion"]).fillna(1))


def _unseen_predictions(side: Contender, series: list[str]) -> pd.DataFrame:
    """The model itself predicts the rows after those that it has learned. For others, its test predictions stand in."""
    parts = []
    has_held_out = side.held_out is not None and side.model.predictor.is_at_home(side.table)
    try:
        parts.append(plain_rows(hindcast(side.model.predictor, side.table, side.model.card.seen_until)[0]))
    except InputError:
        if not has_held_out:
            raise
    if has_held_out:
        parts.append(side.held_out)
    if len(series) == 1:  # a lone series may be called after its file or its model
        parts = [part.assign(series=series[0]) if part["series"].nunique() == 1 else part for part in parts]
    return pd.concat(parts).drop_duplicates(KEYS)
