"""One fold of a study: its candidates on its held-out rows, and the one that it chooses."""

import json
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from fluxml.data.splits import Role
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.scoring import Scored, pooled_loss
from fluxml.pipeline.predictor import Predictor


@dataclass(frozen=True)
class Ranked:
    """Candidates, by their labels, that were scored on the same validation and test `target_rows`."""

    setup: PreparedStudy
    target_rows: pd.DataFrame
    scored: dict[str, Scored]

    def loss(self, scored: Scored, role: Role) -> float:
        """A candidate's value of the study's objective in one period."""
        return pooled_loss(self.target_rows, scored.fit.mean, self.setup.study.objective, role)

    @cached_property
    def validation_losses(self) -> pd.Series:
        """Lowest first."""
        losses = {label: self.loss(scored, Role.VALIDATION) for label, scored in self.scored.items()}
        return pd.Series(losses).sort_values(kind="stable")

    @property
    def ranking(self) -> list[str]:
        return list(self.validation_losses.index)

    def leader(self, model: str) -> str | None:
        """The label of a model's variant that is best on validation rows."""
        variants = (label for label in self.ranking if self.scored[label].fit.candidate.model == model)
        return next(variants, None)


@dataclass(frozen=True)
class Fold(Ranked):
    """The candidates of one split. `best` is the label of its winner."""

    best: str

    @property
    def winner(self) -> Scored:
        return self.scored[self.best]

    def predictor(self) -> Predictor:
        """The winner, with all that it needs to predict from a raw file."""
        setup = self.setup
        fit = self.winner.fit
        task = setup.task.narrowed({name for member in fit.members for name in member.ensemble.inputs})
        steps = {
            name: step
            for name, step in setup.steps.items()
            if step.in_prediction or setup.changed[name] & set(task.needs)
        }
        return Predictor(
            self.best,
            setup.layout,
            setup.study.site,
            setup.identity,
            json.loads(setup.source.sites.to_json(orient="index")),
            steps,
            task,
            fit.members,
            self.winner.intervals,
            fit.spread is not None,
        )
