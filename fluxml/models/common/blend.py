"""A weighted mean of the other models."""

from typing import Literal

import numpy as np
from scipy.optimize import nnls

from fluxml.models.base import Examples, Model, Monitor, NonNegative

SUM_PENALTY = 1e3
NEGLIGIBLE = 0.01


class Blend(Model):
    """Weights are not negative and sum to one. `shrinkage` pulls them towards equality, because
    the members' errors are so alike that plain least squares would bet on noise."""

    combines = True
    stochastic = False

    shrinkage: NonNegative = 0.1
    scaling: Literal["none"] = "none"

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        errors = train.x - train.y[:, None]
        errors /= np.linalg.norm(errors, axis=0).min() or 1
        members = errors.shape[1]
        system = np.vstack([errors, np.sqrt(self.shrinkage) * np.eye(members), np.full(members, SUM_PENALTY)])
        weights = nnls(system, np.append(np.zeros(len(system) - 1), SUM_PENALTY))[0]
        weights[weights < NEGLIGIBLE * weights.max()] = 0
        self.weights_ = weights / weights.sum()

    def infer(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights_
