"""A back-propagation network whose starting weights are chosen by a genetic algorithm."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from torch import nn

from fluxml.errors import InputError
from fluxml.evolution.search import Space
from fluxml.models.base import Examples, Positive
from fluxml.models.devices import resolve_device
from fluxml.models.estimate.bp import Bp
from fluxml.models.evolving import Evolving, Rows, Search, set_weights
from fluxml.models.nn.populations import Perceptrons


class GaBp(Bp, Evolving):
    """The fitness is the error after a short training, but the genes that are kept are the untrained ones."""

    evolve: Search = "ga"
    fitness_rows: Rows | None = 512
    inner_epochs: Annotated[int, Field(ge=0)] = 20
    inner_rate: Positive = 0.05
    gene_limit: Positive = 1.0  # wider genes start most nodes saturated, unless the inputs are few
    start: list[float] | None = None  # genes that were found before, and take the place of a search

    def initialise(self, network: nn.Module, train: Examples, validation: Examples | None) -> None:
        plain = nn.utils.parameters_to_vector(network.parameters()).detach().cpu().numpy()
        self.start_ = self.start
        if self.start is None and self.evolve != "none":
            x, y = self.fitness_sample(train)
            device = resolve_device(self.device)
            fitness = Perceptrons(x, y, device, self.hidden_, self.inner_epochs, self.inner_rate)
            self.start_ = self.evolved(fitness, Space.within(self.gene_limit, len(plain)), plain).tolist()
            passes = self.curves_["evaluations"][-1] * (self.inner_epochs + 1) * len(y)
            self.search_cost_ = passes / (self.epochs * len(train.y))  # in full trainings
        if self.start_ is not None:
            if len(self.start_) != len(plain):
                raise InputError(
                    f"'start' has {len(self.start_)} genes, and must have {len(plain)} or be left out."
                )
            set_weights(network, np.array(self.start_))

    def choices(self) -> dict[str, Any]:
        return super().choices() | {"start": self.start_}
