"""The extreme learning machine: a random hidden layer, and output weights by least squares."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
import torch

from fluxml.evolution.search import Space
from fluxml.models.base import Count, Examples, Model, Monitor, Positive
from fluxml.models.nn.populations import ACTIVATIONS

PIECE_ROWS = 4096
ROWS_A_NODE = 50
FEWEST_NODES = 100
MOST_NODES = 500


class Elm(Model):
    hidden: Count | None = None  # None: as many as the rows bear
    activation: Literal["sigmoid", "sin", "radbas", "hardlim"] = "sigmoid"
    alpha: Positive = 1e-6  # the ridge penalty for each row

    def space(self) -> Space:
        """Weights lie in (−1, 1) and biases in (0, 1)."""
        low = np.repeat([-1.0, 0.0], [self.hidden_ * self.n_features_in_, self.hidden_])
        return Space(low, np.ones(len(low)))

    def hidden_layer(self, train: Examples) -> np.ndarray:
        """The weights, node by node, and then the biases."""
        return self.space().draw(np.random.default_rng(self.random_state), 1)[0]

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        self.hidden_ = self.hidden or int(np.clip(len(train.y) // ROWS_A_NODE, FEWEST_NODES, MOST_NODES))
        genes = self.hidden_layer(train)
        self.weights_ = genes[: -self.hidden_].reshape(self.hidden_, -1)
        self.bias_ = genes[-self.hidden_ :]
        self._solve(*train)

    def refit(self, X: Any, y: np.ndarray) -> Self:
        """Only the output weights are fitted again: the hidden layer, with its scaling, is a choice."""
        self._solve(self.encode(self.accept(X)), (y - self.y_centre_) / self.y_scale_)
        return self

    def infer(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([hidden @ self.coef_ for _, hidden in self._activations(x)])

    def _solve(self, x: np.ndarray, y: np.ndarray) -> None:
        gram = self.alpha * len(x) * np.eye(len(self.bias_))
        moment = np.zeros(len(self.bias_))
        for rows, hidden in self._activations(x):
            gram += hidden.T @ hidden
            moment += hidden.T @ y[rows]
        self.coef_ = np.linalg.solve(gram, moment)

    def _activations(self, x: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(x), PIECE_ROWS):
            rows = slice(start, start + PIECE_ROWS)
            sums = torch.from_numpy(x[rows] @ self.weights_.T + self.bias_)
            yield rows, ACTIVATIONS[self.activation](sums).numpy()
