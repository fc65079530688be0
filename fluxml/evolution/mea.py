"""The mind evolutionary algorithm: subgroups climb (similartaxis) and compete (dissimilation)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from deap import tools
from pydantic import Field

from fluxml.evolution.search import Error, Group, Individual, Ledger, Optimiser, Size, Space, configured

Spread = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# The spread grows when more than this share of a subgroup beats its centre, and shrinks otherwise.
SUCCESS = 0.2
ADAPTATION = 2.0


@dataclass
class Subgroup:
    centre: Individual
    spread: float

    @property
    def fitness(self) -> Error:
        return self.centre.fitness

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The genes of `count` members around the centre."""
        return self.centre.genes + self.spread * rng.uniform(-1, 1, (count, len(self.centre.genes)))


class MindEvolution(Optimiser):
    population: Group
    generations: Size
    superior: Size
    temporary: Size
    subgroup: Group
    rounds: Size
    spread: Spread
    adapt: bool
    stop_early: bool

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(configured("mea"))

    def search(self, ledger: Ledger, space: Space, rng: np.random.Generator) -> None:
        count = self.superior + self.temporary
        drawn = ledger.evaluate(space.draw(rng, max(self.population, count)))
        ledger.end_generation(drawn)
        groups = [Subgroup(centre, self.spread) for centre in tools.selBest(drawn, count)]
        superior = groups[: self.superior]
        temporary = groups[self.superior :]
        for _ in range(self.generations):
            while len(temporary) < self.temporary:
                (centre,) = tools.selBest(ledger.evaluate(space.draw(rng, self.subgroup)), 1)
                temporary.append(Subgroup(centre, self.spread))
            ledger.end_generation(self._similartaxis([*superior, *temporary], ledger, rng))
            superior, temporary = dissimilation(superior, temporary)
            if self.stop_early and len(temporary) == self.temporary:
                break

    def _similartaxis(
        self, groups: list[Subgroup], ledger: Ledger, rng: np.random.Generator
    ) -> list[Individual]:
        """Rebuild each subgroup round its best member until its centre wins. Returns all that were tried."""
        tried = []
        copies = self.subgroup - 1
        for _ in range(self.rounds):
            genes = [group.draw(rng, copies) for group in groups]
            individuals = ledger.evaluate(np.concatenate(genes))
            tried += individuals
            groups = [
                group
                for number, group in enumerate(groups)
                if self._moved(group, individuals[number * copies : (number + 1) * copies])
            ]
            if not groups:
                break
        return tried

    def _moved(self, group: Subgroup, members: list[Individual]) -> bool:
        better = [member for member in members if member.error < group.centre.error]
        if self.adapt and group.centre.error < np.inf:
            group.spread *= np.exp(ADAPTATION * (len(better) / len(members) - SUCCESS))
        if better:
            group.centre = tools.selBest(better, 1)[0]
        return bool(better)


def dissimilation(
    superior: list[Subgroup], temporary: list[Subgroup]
) -> tuple[list[Subgroup], list[Subgroup]]:
    """Temporary subgroups replace the superior ones that they outscore, and leave their own slots free."""
    best = tools.selBest([*superior, *temporary], len(superior))
    return best, [group for group in temporary if not any(group is winner for winner in best)]
