"""An extreme learning machine whose hidden layer is chosen by the mind evolutionary algorithm."""

from typing import Literal

import numpy as np

from fluxml.models.base import Count, Examples
from fluxml.models.devices import resolve_device
from fluxml.models.estimate.elm import Elm
from fluxml.models.evolving import Evolving, Rows, Search
from fluxml.models.nn.populations import Elms


class MeaElm(Elm, Evolving):
    evolve: Search = "mea"
    fitness_rows: Rows | None = 2000
    hidden: Count = 50
    scaling: Literal["standard", "range", "none"] = "range"

    def hidden_layer(self, train: Examples) -> np.ndarray:
        plain = super().hidden_layer(train)
        if self.evolve == "none":
            return plain
        x, y = self.fitness_sample(train)
        fitness = Elms(x, y, resolve_device(self.device), self.hidden, self.activation, self.alpha)
        return self.evolved(fitness, self.space(), plain)
