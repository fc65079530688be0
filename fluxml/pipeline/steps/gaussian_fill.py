"""Filling short gaps with a Gaussian-weighted mean of their measured neighbours."""

from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.ndimage import gaussian_filter1d

from fluxml.data.options import Names, Site
from fluxml.data.splits import Split
from fluxml.data.table import Table, Variable
from fluxml.pipeline.step import Step

CUT = 4  # standard deviations


class GaussianFill(Step):
    """Filled values are marked, so they serve as inputs and never as targets."""

    needs_split = True
    looks_ahead: ClassVar[bool] = True

    variables: Names | None = None  # None: all but flags and wind direction
    longest: int = Field(4, ge=1)  # steps; a longer gap stays empty
    sigma: float = Field(2, ge=0.25, le=1000)  # steps
    split: Split | None = None

    @property
    def reach(self) -> int:
        """How many steps away a neighbour still counts."""
        return int(CUT * self.sigma)

    def fit(self, table: Table, split: Split, site: Site) -> Self:
        names = None if self.variables is None else [table.find(name) for name in self.variables]
        return self.model_copy(update={"split": split, "variables": names})

    def apply(self, table: Table, site: Site) -> Table:
        period = self.split.of(table) if self.split else np.zeros(len(table))
        starts = np.flatnonzero((table.position[1:] == 0) | (np.diff(period) != 0)) + 1
        for name, variable in table.variables.items():
            if not self._is_chosen(name, variable):
                continue
            values = table.values(name)
            stretches = zip(np.split(values, starts), np.split(table.measured(name), starts), strict=True)
            result = np.concatenate([self._filled(*stretch) for stretch in stretches])
            if (new := np.isnan(values) & np.isfinite(result)).any():
                table = table.with_variable(name, result, variable, new | table.filled.get(name, False))
        return table.with_note(
            f"Gaps of up to {self.longest} steps were filled with Gaussian-weighted means from the same period "
            "of the split. Filled values are used as inputs only."
        )

    def _is_chosen(self, name: str, variable: Variable) -> bool:
        if self.variables is None:
            return not variable.auxiliary and name != "WD"
        return name in self.variables

    def _filled(self, values: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """One series within one period. A gap at either end has an unknown length, and stays."""
        missing = np.isnan(values)
        known = pd.Series(np.where(missing, np.nan, np.arange(len(values))))
        short = missing & (known.bfill() - known.ffill() <= self.longest + 1).to_numpy()
        total, weight = (
            gaussian_filter1d(part, self.sigma, mode="constant", radius=self.reach)
            for part in (np.nan_to_num(measured), 1.0 * np.isfinite(measured))
        )
        return np.divide(total, weight, out=values.copy(), where=short & (weight > 0))
