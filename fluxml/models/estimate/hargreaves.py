"""Hargreaves's formula for reference evapotranspiration, which needs only a thermometer. Nothing is fitted."""

from typing import Literal

import numpy as np

from fluxml.models.base import Examples, Model, Monitor
from fluxml.physics import fao56


class Hargreaves(Model):
    baseline = True
    stochastic = False
    learns_gaps = True
    fixed_inputs = ("TMAX", "TMIN", "RA")

    scaling: Literal["none"] = "none"

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        self.usual_ = np.nanmean(train.x, axis=0)  # stands in for a missing input, as in the other models

    def infer(self, x: np.ndarray) -> np.ndarray:
        return fao56.hargreaves(*np.where(np.isnan(x), self.usual_, x).T)
