"""Starting weights by evolution: for a whole small network, or for the head of any."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from fluxml.errors import InputError
from fluxml.evolution import optimiser
from fluxml.evolution.ga import Bits, Chance, Coding, Elite, Selection
from fluxml.evolution.mea import Spread
from fluxml.evolution.search import Fitness, Group, Optimiser, Size, Space
from fluxml.models.base import Count, Curves, Examples, Model
from fluxml.models.populations import Heads
from fluxml.models.trainer import Batch

Search = Literal["none", "ga", "mea", "random"]
Rows = Annotated[int, Field(ge=10)]

HEAD_ROWS = 2048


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
        genes, curves = _search(self.optimiser(), fitness, space, plain, self.random_state)
        self.curves_ |= curves
        return genes


def sample(examples: Examples, rows: int | None, seed: int) -> Examples:
    chosen = np.sort(np.random.default_rng(seed).permutation(len(examples.y))[:rows])
    return Examples(examples.x[chosen], examples.y[chosen])


def evolve_head(
    network: nn.Module,
    batches: Iterable[Batch],
    search: str,
    seed: int,
    settings: Mapping[str, Any] | None = None,
) -> Curves:
    """Set the weights of `network.head`, an `nn.Linear`, by a search over the first training batches.

    The network's output must be the head's, reshaped, plus anything that does not depend on it.
    """
    head = network.get_submodule("head")
    assert isinstance(head, nn.Linear)
    features, targets = _reaching(network, head, batches)
    plain = nn.utils.parameters_to_vector(head.parameters()).detach().cpu().numpy()
    fitness = Heads(features, targets, head.weight.device)
    space = Space.within(head.in_features**-0.5, len(plain))  # the range of torch's own draw
    genes, curves = _search(optimiser(search, settings), fitness, space, plain, seed)
    set_weights(head, genes)
    return curves


def set_weights(module: nn.Module, genes: np.ndarray) -> None:
    parameters = list(module.parameters())
    with torch.no_grad():
        for parameter, part in zip(
            parameters, torch.tensor(genes).split([p.numel() for p in parameters]), strict=True
        ):
            parameter.copy_(part.view_as(parameter))


def _reaching(network: nn.Module, head: nn.Linear, batches: Iterable[Batch]) -> tuple[np.ndarray, np.ndarray]:
    """The head's inputs, and what its outputs should be, for the rows with a measured target."""
    seen: list[tuple[Tensor, Tensor]] = []
    features, targets = [], []
    network.eval()
    with torch.no_grad(), head.register_forward_hook(lambda _, x, y: seen.append((x[0], y))):
        for _, inputs, target in batches:
            output = network(inputs)
            reached, given = seen.pop()
            if seen or not given.numel() == output.numel() == target.numel():
                raise InputError(
                    "This model's head does not give one value for each target, so it cannot be evolved. "
                    "Set 'evolve' to none."
                )
            wanted = (target - output).reshape(-1, head.out_features) + given.reshape(-1, head.out_features)
            measured = ~wanted.isnan().all(dim=1)
            features.append(reached.reshape(-1, head.in_features)[measured])
            targets.append(wanted[measured])
            if sum(map(len, targets)) >= HEAD_ROWS:
                break
    return torch.cat(features)[:HEAD_ROWS].cpu().numpy(), torch.cat(targets)[:HEAD_ROWS].cpu().numpy()


def _search(
    searcher: Optimiser, fitness: Fitness, space: Space, plain: np.ndarray, seed: int
) -> tuple[np.ndarray, Curves]:
    found = searcher.minimise(fitness, space, seed)
    level = [float(fitness(plain[None])[0])] * len(found.curves["evaluations"])
    return found.genes, found.curves | {"plain_fitness": level}
