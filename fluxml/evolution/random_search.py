"""Random search: the control that every other search is compared with."""

import numpy as np
from pydantic import Field

from fluxml.evolution.search import Ledger, Optimiser, Size, Space


class RandomSearch(Optimiser):
    evaluations: int = Field(2000, ge=1)
    generations: Size = 20  # only how often progress is recorded

    def search(self, ledger: Ledger, space: Space, rng: np.random.Generator) -> None:
        for total in np.unique(np.linspace(0, self.evaluations, self.generations + 2, dtype=int))[1:]:
            ledger.end_generation(ledger.evaluate(space.draw(rng, int(total) - ledger.evaluations)))
