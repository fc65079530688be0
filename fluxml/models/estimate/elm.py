"""The extreme learning machine: a random hidden layer, and output weights by least squares."""

from typing import Literal

import numpy as np
from scipy.special import expit

from fluxml.models.base import Count, Examples, Model, Monitor, Positive

ACTIVATIONS = {"sigmoid": expit, "sin": np.sin}


class Elm(Model):
    hidden: Count = 100
    activation: Literal["sigmoid", "sin"] = "sigmoid"
    alpha: Positive = 1e-6  # the ridge penalty for each row

    def _hidden(self, x: np.ndarray) -> np.ndarray:
        return ACTIVATIONS[self.activation](x @ self.weights_.T + self.bias_)

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        rng = np.random.default_rng(self.random_state)
        self.weights_ = rng.uniform(-1, 1, (self.hidden, train.x.shape[1]))
        self.bias_ = rng.uniform(0, 1, self.hidden)
        hidden = self._hidden(train.x)
        gram = hidden.T @ hidden + self.alpha * len(hidden) * np.eye(self.hidden)
        self.coef_ = np.linalg.solve(gram, hidden.T @ train.y)

    def infer(self, x: np.ndarray) -> np.ndarray:
        return self._hidden(x) @ self.coef_
