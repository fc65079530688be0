"""The genetic algorithm. Crossover and mutation work on the whole population's array."""

import random
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from deap import tools
from pydantic import Field
from scipy.stats import rankdata

from fluxml.evolution.search import Group, Individual, Ledger, Optimiser, Size, Space, configured

Coding = Literal["real", "binary"]
Selection = Literal["roulette", "rank", "tournament"]
Chance = Annotated[float, Field(ge=0, le=1)]
Bits = Annotated[int, Field(ge=2, le=30)]
Elite = Annotated[int, Field(ge=0)]

TOURNAMENT = 3


class Genetic(Optimiser):
    population: Group
    generations: Size
    elite: Elite
    coding: Coding
    bits: Bits
    selection: Selection
    crossover: Chance
    mutation: Chance

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        file = configured("ga")
        shared = {key: value for key, value in file.items() if key in cls.model_fields}
        return shared | file.get(given.get("coding", file["coding"]), {})

    def search(self, ledger: Ledger, space: Space, rng: np.random.Generator) -> None:
        first = space.draw(rng, self.population)
        if self.coding == "binary":
            first = self._decoded(self._encoded(first, space), space)
        population = ledger.evaluate(first)
        ledger.end_generation(population)
        for generation in range(self.generations):
            elite = tools.selBest(population, min(self.elite, self.population - 1))
            parents = self._selected(population, self.population - len(elite), rng)
            genes = np.stack([parent.genes for parent in parents])
            if self.coding == "binary":
                children = self._decoded(self._bred_bits(self._encoded(genes, space), rng), space)
            else:
                children = self._bred_reals(genes, space, generation / self.generations, rng)
            changed = (children != genes).any(axis=1)
            copies = [parent for parent, new in zip(parents, changed, strict=True) if not new]
            population = [*elite, *copies, *ledger.evaluate(children[changed])]
            ledger.end_generation(population)

    def _selected(
        self, population: list[Individual], count: int, rng: np.random.Generator
    ) -> list[Individual]:
        """DEAP's own selections draw from the global generator, which the caller's other threads share."""
        generator = random.Random(int(rng.integers(2**63)))
        if self.selection == "tournament":
            tournaments = ([generator.choice(population) for _ in range(TOURNAMENT)] for _ in range(count))
            return [min(rivals, key=lambda each: each.error) for rivals in tournaments]
        errors = np.array([each.error for each in population])
        merits = rankdata(-errors) if self.selection == "rank" else _inverse(errors)
        best_first = np.argsort(-merits, kind="stable")
        return generator.choices([population[i] for i in best_first], merits[best_first].tolist(), k=count)

    def _bred_reals(
        self, genes: np.ndarray, space: Space, done: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Arithmetic crossover, then non-uniform mutation."""
        first, second = self._pairs(len(genes), rng)
        children = genes.copy()
        shift = rng.random((len(first), 1)) * (genes[second] - genes[first])
        children[first] += shift
        children[second] -= shift
        bound = np.where(rng.random(genes.shape) < 0.5, space.low, space.high)
        step = (rng.random(genes.shape) * (1 - done)) ** 2 * (rng.random(genes.shape) < self.mutation)
        return children + step * (bound - children)

    def _bred_bits(self, bits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One-point crossover, then bit flips."""
        first, second = self._pairs(len(bits), rng)
        tail = np.arange(bits.shape[1]) >= rng.integers(1, bits.shape[1], (len(first), 1))
        children = bits.copy()
        children[first] = np.where(tail, bits[second], bits[first])
        children[second] = np.where(tail, bits[first], bits[second])
        return children ^ (rng.random(bits.shape) < self.mutation)

    def _pairs(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        first = 2 * np.flatnonzero(rng.random(count // 2) < self.crossover)
        return first, first + 1

    def _encoded(self, genes: np.ndarray, space: Space) -> np.ndarray:
        levels = np.rint((genes - space.low) / (space.high - space.low) * (2**self.bits - 1)).astype(int)
        return (levels[..., None] >> np.arange(self.bits)[::-1] & 1).astype(bool).reshape(len(genes), -1)

    def _decoded(self, bits: np.ndarray, space: Space) -> np.ndarray:
        levels = bits.reshape(len(bits), -1, self.bits) @ 2 ** np.arange(self.bits)[::-1]
        return space.low + (space.high - space.low) * levels / (2**self.bits - 1)


def _inverse(errors: np.ndarray) -> np.ndarray:
    """In proportion to 1 / error, measured from the lowest error if that is not positive."""
    lowest = errors.min()
    if lowest == np.inf:
        return np.ones(len(errors))
    return lowest / errors if lowest > 0 else 1 / (1 + errors - lowest)
