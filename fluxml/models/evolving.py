"""Starting weights by evolution: the settings of a model that searches for them."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn

from fluxml.evolution import optimiser
from fluxml.evolution.ga import Bits, Chance, Coding, Elite, Selection
from fluxml.evolution.mea import Spread
from fluxml.evolution.search import Fitness, Group, Optimiser, Size, Space
from fluxml.models.base import Count, Curves, Examples, Model

Search = Literal["none", "ga", "mea", "random"]
Rows = Annotated[int, Field(ge=10)]


class Evolving(Model):
    """A model whose starting weights are searched for. It comes last among a subclass's bases.

    A setting left at None is taken from the optimiser's file in `search_spaces/`, and one that
    belongs to another optimiser has no effect. The fitness sees training rows only.
    """

    evolve: Search = "none"
    fitness_rows: Rows | None = None  # None: all training rows
    device: Literal["auto", "cpu", "cuda"] = "auto"

    population: Group | None = None
    generations: Size | None = None

    elite: Elite | None = None
    coding: Coding | None = None
    bits: Bits | None = None
    selection: Selection | None = None
    crossover: Chance | None = None
    mutation: Chance | None = None

    superior: Size | None = None
    temporary: Size | None = None
    subgroup: Group | None = None
    rounds: Size | None = None
    spread: Spread | None = None
    adapt: bool | None = None
    stop_early: bool | None = None

    evaluations: Count | None = None  # of random search

    def optimiser(self) -> Optimiser:
        return optimiser(self.evolve, self.get_params(deep=False))

    def fitness_sample(self, train: Examples) -> Examples:
        return sample(train, self.fitness_rows, self.random_state)

    def evolved(self, fitness: Fitness, space: Space, plain: np.ndarray) -> np.ndarray:
        """The best genes. `plain` are those that the model would start from without a search."""
        genes, curves = search_weights(self.optimiser(), fitness, space, plain, self.random_state)
        self.curves_ |= curves
        return genes


def sample(examples: Examples, rows: int | None, seed: int) -> Examples:
    chosen = np.sort(np.random.default_rng(seed).permutation(len(examples.y))[:rows])
    return Examples(examples.x[chosen], examples.y[chosen])


def set_weights(module: nn.Module, genes: np.ndarray) -> None:
    parameters = list(module.parameters())
    parts = torch.tensor(genes).split([parameter.numel() for parameter in parameters])
    with torch.no_grad():
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.copy_(part.view_as(parameter))


def search_weights(
    searcher: Optimiser, fitness: Fitness, space: Space, plain: np.ndarray, seed: int
) -> tuple[np.ndarray, Curves]:
    """The best genes, and the search's curves with the fitness of the `plain` genes beside them."""
    found = searcher.minimise(fitness, space, seed)
    level = [float(fitness(plain[None])[0])] * len(found.curves["evaluations"])
    return found.genes, found.curves | {"plain_fitness": level}
