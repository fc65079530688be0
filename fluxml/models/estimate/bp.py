"""The back-propagation network: one hidden layer of tanh units, whose size is searched for."""

import math
from typing import Any, Literal

import numpy as np
from torch import nn

from fluxml.models.base import Count, Examples, Positive
from fluxml.models.devices import resolve_device
from fluxml.models.evolving import sample
from fluxml.models.neural import Neural
from fluxml.models.nn.layers import Perceptron
from fluxml.models.nn.populations import Perceptrons

# The short training by which hidden sizes are compared.
STARTS = 2
STEPS = 150
RATE = 0.05
TRAINING_ROWS = 2048
VALIDATION_ROWS = 16384


def hidden_sizes(inputs: int) -> range:
    """Up to the end of the rule √(n + 1) + 0 to 10, which takes in log₂ n and, for few inputs, under n − 1."""
    return range(1, int(math.sqrt(inputs + 1)) + 11)


class Bp(Neural):
    stacks = True

    hidden: Count | Literal["search"] = "search"
    learning_rate: Positive = 2e-2
    batch_size: Count = 1024

    def prepare(
        self, X: Any, y: Any, validation: tuple[Any, np.ndarray] | None
    ) -> tuple[Examples, Examples | None]:
        train, held_out = super().prepare(X, y, validation)
        if self.hidden == "search":
            errors = self._error_by_size(train, held_out or train)
            self.hidden_ = int(np.nanargmin(errors)) + 1
            self.curves_["error_by_hidden_size"] = (errors * self.y_scale_).tolist()
        else:
            self.hidden_ = self.hidden
        return train, held_out

    def choices(self) -> dict[str, Any]:
        return super().choices() | {"hidden": self.hidden_}

    def build(self) -> nn.Module:
        return Perceptron(self.n_features_in_, self.hidden_, nn.Tanh())

    def _error_by_size(self, train: Examples, validation: Examples) -> np.ndarray:
        """Each size's RMSE on validation rows, over a few starts.

        The seeds are fixed, so that all repeats, and GA-BP, get the same size. All sizes are trained as
        one population: a node whose weights are all zero gets no gradient, and so is not there.
        """
        inputs = self.n_features_in_
        device = resolve_device(self.device)
        sizes = np.repeat(hidden_sizes(inputs), STARTS)
        largest = int(sizes[-1])
        node = np.arange(largest)
        owner = np.concatenate([node.repeat(inputs), node, node, [0]])
        genes = np.random.default_rng(0).uniform(-1, 1, (len(sizes), len(owner))) * (owner < sizes[:, None])
        trained = Perceptrons(*sample(train, TRAINING_ROWS, 0), device, largest, STEPS, RATE).trained(genes)
        errors = Perceptrons(*sample(validation, VALIDATION_ROWS, 0), device, largest, 0, RATE).rmse(trained)
        return errors.reshape(-1, STARTS).mean(axis=1)
