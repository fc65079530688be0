"""The interface of the optimisers, and the DEAP bookkeeping that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

import numpy as np
import yaml
from deap import base, tools
from pydantic import Field

from fluxml.settings import Settings
from fluxml.system.resources import bundled

Size = Annotated[int, Field(ge=1, le=100_000)]
Group = Annotated[int, Field(ge=2, le=100_000)]

# From candidates × genes to the error of each candidate. Lower is better, and NaN is a failure.
Fitness = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Space:
    """The range of each gene, from which new candidates are drawn."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def within(cls, limit: float, genes: int) -> "Space":
        return cls(np.full(genes, -limit), np.full(genes, limit))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.low + (self.high - self.low) * rng.random((count, len(self.low)))


@dataclass(frozen=True)
class Found:
    """The best candidate ever. `curves` has, for each generation, the lowest error so far, the mean
    error of its candidates that did not fail, and the number of evaluations so far."""

    genes: np.ndarray
    error: float
    curves: dict[str, list[float]]


class Error(base.Fitness):
    weights = (-1.0,)


class Individual:
    """A plain class, as those from `deap.creator` cannot be sent to another process."""

    def __init__(self, genes: np.ndarray, error: float) -> None:
        self.genes = genes
        self.error = error
        self.fitness = Error((error,))


class Ledger:
    """Evaluates whole populations, and keeps the count, the best ever and the history."""

    def __init__(self, fitness: Fitness) -> None:
        self.fitness = fitness
        self.evaluations = 0
        self.hall = tools.HallOfFame(1, similar=lambda a, b: a.error == b.error)
        self.logbook = tools.Logbook()

    def evaluate(self, genes: np.ndarray) -> list[Individual]:
        """A failure gets an infinite error, because DEAP's selections would rank NaN anywhere."""
        if not len(genes):
            return []
        errors = np.asarray(self.fitness(genes), dtype=float)
        errors = np.where(np.isfinite(errors), errors, np.inf)
        individuals = list(map(Individual, genes, errors.tolist()))
        self.evaluations += len(genes)
        self.hall.update([individuals[errors.argmin()]])
        return individuals

    def end_generation(self, population: Sequence[Individual]) -> None:
        errors = [each.error for each in population if each.error < np.inf]
        self.logbook.record(
            best_fitness=self.hall[0].error,
            mean_fitness=float(np.mean(errors)) if errors else np.inf,
            evaluations=self.evaluations,
        )

    def found(self) -> Found:
        best = self.hall[0]
        if best.error == np.inf:
            raise FloatingPointError(f"none of {self.evaluations} candidates has a finite fitness")
        return Found(best.genes, best.error, {name: self.logbook.select(name) for name in self.logbook[0]})


class Optimiser(Settings):
    """Its fields are its settings. A subclass writes `search`."""

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that apply beside those `given`."""
        return {}

    def search(self, ledger: Ledger, space: Space, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def minimise(self, fitness: Fitness, space: Space, seed: int) -> Found:
        ledger = Ledger(fitness)
        self.search(ledger, space, np.random.default_rng(seed))
        return ledger.found()


@cache
def configured(name: str) -> Mapping[str, Any]:
    return yaml.safe_load((bundled("search_spaces") / f"{name}.yaml").read_bytes())
