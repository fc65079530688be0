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

    Without a `threshold`, it is the median of the training years' thresholds.
    """

    needs_split = True
    in_prediction = False

    threshold: float | None = Field(None, gt=0, le=MAX_THRESHOLD)

    def fit(self, table: Table, split: Split, site: Site) -> Self:
        if self.threshold is not None:
            return self
        if len(table.series) > 1:
            raise InputError(
                f"{table.name} holds several stations, which share no u* threshold. Set prepare.ustar.threshold."
            )
        train = split.roles(table.time) == Role.TRAIN
        nee = table.measured("NEE")[train]
        drivers = [table.values("USTAR"), table.values("TA"), sunlight(table, site)[0]]
        nights = Nights.of(
            table.time[train], np.where(is_stuck(nee), np.nan, nee), *(x[train] for x in drivers)
        )
        found = nights.by_year(f"{table.name}, training period", "--set prepare.ustar.threshold=0.2")
        return self.model_copy(update={"threshold": float(found.median())})

    def apply(self, table: Table, site: Site) -> Table:
        assert self.threshold is not None
        calm = too_calm(table.values("USTAR"), sunlight(table, site)[0], self.threshold)
        removed = int((calm & np.isfinite(table.measured("NEE"))).sum())
        values = np.where(calm, np.nan, table.values("NEE"))
        table = table.with_variable("NEE", values, table.variables["NEE"], table.filled.get("NEE"))
        return table.with_note(
            f"{removed:,} night values of NEE were removed, with u* below {self.threshold:.3f} m/s."
        )
