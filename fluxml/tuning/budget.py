"""Sharing a sweep's budget among models, by what each has gained for its cost."""

import math
from dataclasses import dataclass, field
from itertools import accumulate

HOPE = 0.02  # the share of its loss that a model is expected to shed after one trial
NEAR = 0.03  # a model this far behind the leader gets half as much
HOPELESS = 0.25  # a model this far behind gets nothing more
FEWEST_TRIALS = 5  # but only after so many trials


@dataclass
class Account:
    """A model's finished trials, each with its cost and its loss (infinite unless complete), and its running ones."""

    costs: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    running: int = 0

    @property
    def best(self) -> float:
        return min(self.losses, default=math.inf)

    @property
    def is_begun(self) -> bool:
        return bool(self.costs or self.running)

    def gap(self, leader: float) -> float:
        return 0 if self.best == leader else self.best / max(leader, 1e-300) - 1

    def is_hopeless(self, leader: float) -> bool:
        return len(self.costs) >= FEWEST_TRIALS and self.gap(leader) > HOPELESS

    def priority(self, leader: float) -> float:
        """What it may yet gain, over what it will have cost after one more trial.

        It may gain what the later half of its spending has, and a hope that fades with its trials.
        """
        if not self.costs:
            return -self.running if self.running else math.inf
        total = sum(self.costs)
        spent = zip(accumulate(self.costs), self.losses, strict=True)
        halfway = min([self.losses[0], *(loss for cost, loss in spent if cost <= total / 2)])
        gain = 1 - self.best / halfway if 0 < halfway < math.inf else 0
        promise = (gain + HOPE / math.sqrt(len(self.costs))) / (1 + (min(self.gap(leader), 1) / NEAR) ** 2)
        return promise / (total * (1 + (1 + self.running) / len(self.costs)))
