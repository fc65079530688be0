"""The u* filter as a preparation step."""

from typing import Self

import numpy as np
from pydantic import Field

from fluxml.data.options import Site
from fluxml.data.radiation import sunlight
from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.physics.runs import is_stuck
from fluxml.physics.ustar import MAX_THRESHOLD, Nights, too_calm
from fluxml.pipeline.step import Step


class Ustar(Step):
    """Calm nights no longer count as measured NEE, so they are neither trained on nor scored.

    Without a `threshold`, each series gets the median of its training years' thresholds, and one that
    shows none gets the median series'.
    """

    needs_split = True
    in_prediction = False

    threshold: float | None = Field(None, gt=0, le=MAX_THRESHOLD)
    by_series: dict[str, float] = {}

    def fit(self, table: Table, split: Split, site: Site) -> Self:
        if self.threshold is not None:
            return self
        train = split.of(table) == Role.TRAIN
        found = {}
        refusals = []
        columns = [table.measured("NEE"), table.values("USTAR"), table.values("TA"), sunlight(table, site)[0]]
        for name in table.series:
            rows = train & (table.frame["series"] == name).to_numpy()
            nee, ustar, air, light = (column[rows] for column in columns)
            nights = Nights.of(table.time[rows], np.where(is_stuck(nee), np.nan, nee), ustar, air, light)
            try:
                years = nights.change_points(f"{name}, training period", "--set prepare.ustar.threshold=0.2")
                found[name] = float(years.mean(axis=1).median())
            except InputError as refusal:
                refusals.append(refusal)
        if not found:
            raise refusals[0]
        usual = float(np.median(list(found.values())))
        return self.model_copy(
            update={"threshold": usual, "by_series": found if len(table.series) > 1 else {}}
        )

    def apply(self, table: Table, site: Site) -> Table:
        own = {name: self.by_series.get(name, self.threshold) for name in table.series}
        limits = table.frame["series"].map(own).to_numpy(float)
        calm = too_calm(table.values("USTAR"), sunlight(table, site)[0], limits)
        removed = int((calm & np.isfinite(table.measured("NEE"))).sum())
        values = np.where(calm, np.nan, table.values("NEE"))
        table = table.with_variable("NEE", values, table.variables["NEE"], table.filled.get("NEE"))
        shown = f"{self.threshold:.3f} m/s"
        if self.by_series:
            each = (
                f"{v:.3f} m/s at {k}{'' if k in self.by_series else ' (the median)'}" for k, v in own.items()
            )
            shown = ", ".join(each)
        return table.with_note(f"{removed:,} night values of NEE were removed, with u* below {shown}.")
