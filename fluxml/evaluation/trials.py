"""Running a sweep's trials: the workers fit, and the driver scores, prunes and records."""

import math
import time
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.preparation import MIN_TRAINING_ROWS, PreparedStudy
from fluxml.evaluation.scoring import pooled_loss
from fluxml.execution.executor import Done, Executor, Stopped
from fluxml.execution.supply import Taken, uses_gpu
from fluxml.models.base import Monitor
from fluxml.pipeline.trial import Problem, Trial, run_trial
from fluxml.tuning.portfolio import Portfolio
from fluxml.tuning.search import Proposal, TrialRecord

# Settings that change what a learning curve measures, so that two trials' curves cannot be compared.
UNITS_OF_CURVES = {"scaling", "loss"}
COUNTLESS = 10**9


def validation_outputs(
    problems: dict[int, Problem], job: tuple[int, list[Trial]], monitor: Monitor
) -> tuple[list[np.ndarray], str]:
    """A trial's output in each fold, and its device. It is watched in the first. Its weights stay on the worker."""
    turn, folds = job
    outputs: list[np.ndarray] = []
    for trial in folds:
        outcome = run_trial(problems[turn], trial, None if outputs else monitor)
        outputs.append(outcome.output[0])
    return outputs, outcome.device


def earlier_folds(setup: PreparedStudy, count: int) -> list[np.ndarray]:
    """The roles of `count` more folds, cut from the end of the training period. Each trains on what precedes it."""
    rows = setup.target_rows
    train = (rows["role"] == Role.TRAIN).to_numpy()
    whole = rows["whole"].to_numpy()
    times = np.unique(rows["time"][train])
    size = min(rows["time"][rows["role"] == Role.VALIDATION].nunique(), len(times) // (count + 1))
    size = max(size, 1)
    folds = []
    for back in range(1, count + 1):
        first, last = times[-size * back :][:size][[0, -1]]
        inside = (rows["first_time"] >= first) & (rows["time"] <= last)
        before = rows["last_time"] < first
        roles = np.select([train & inside, train & before], [Role.VALIDATION, Role.TRAIN]).astype(np.int8)
        if (roles[whole] == Role.TRAIN).sum() < MIN_TRAINING_ROWS or Role.VALIDATION not in roles[whole]:
            raise InputError(f"The training period is too short for --folds {count + 1}. Give fewer.")
        folds.append(roles.reshape(setup.problem.y.shape))
    return folds


@dataclass(frozen=True)
class Turn:
    """The rows that some of a sweep's trials are fitted and judged on.

    `defaults` are the swept models with the study's own settings. `folds` are judged beside the validation period.
    """

    setup: PreparedStudy
    defaults: dict[str, Candidate]
    folds: list[np.ndarray]

    def loss(self, outputs: list[np.ndarray]) -> float:
        """The mean objective of a trial's outputs for the validation period and each of the `folds`."""
        losses = []
        for roles, output in zip([self.setup.problem.roles, *self.folds], outputs, strict=True):
            rows = self.setup.target_rows.assign(role=roles.ravel())[roles.ravel() >= Role.VALIDATION]
            predicted = self.setup.task.decode(rows, output[None])[0]
            losses.append(pooled_loss(rows, predicted, self.setup.study.objective, Role.VALIDATION))
        return fmean(losses)


@dataclass(frozen=True)
class Trials:
    """`turns` are numbered from 1. There are several only where months take turns to be tested."""

    turns: dict[int, Turn]
    search: Portfolio

    @property
    def setup(self) -> PreparedStudy:
        return self.turns[1].setup

    @property
    def defaults(self) -> dict[str, Candidate]:
        return self.turns[1].defaults

    def params(self, model: str, point: dict[str, Any]) -> dict[str, Any]:
        default = self.defaults[model]
        return self.search.searches[model].space.params(default.kind, default.params, point)

    def prunable(self, model: str) -> bool:
        """Whether a trial has one learning curve, in the same unit as the other trials'."""
        one_fit = self.defaults[model].kind.multi_output or self.setup.problem.y.shape[1] == 1
        return one_fit and not UNITS_OF_CURVES & set(self.search.searches[model].space.dimensions)

    def run(
        self, executor: Executor, count: int, seconds: float | None, prune: bool
    ) -> Generator[TrialRecord]:
        """Yield up to `count` more trials, each once Optuna has it. No new one starts after `seconds`."""
        supply = _Proposals(self, count, math.inf if seconds is None else time.monotonic() + seconds)

        def watch(number: int, share: float, loss: float) -> bool:
            proposal = supply.running[number]
            return proposal.goes_on(share, loss, prune and self.prunable(proposal.search.model))

        problems = {number: turn.setup.problem for number, turn in self.turns.items()}
        try:
            for done in executor.stream(validation_outputs, problems, supply, watch):
                yield self._finish(supply.running.pop(done.number), done)
        finally:
            self.search.pause()

    def _finish(self, proposal: Proposal, done: Done) -> TrialRecord:
        facts = {"seconds": done.seconds, **vars(done.place)}
        if isinstance(done.failure, Stopped):
            return self.search.finish(proposal, "PRUNED", None, facts)
        error = f"{type(done.failure).__name__}: {done.failure}"
        if not done.failure:
            outputs, facts["device"] = done.result
            loss = self.turns[proposal.search.turn].loss(outputs)
            if math.isfinite(loss):
                return self.search.finish(proposal, "COMPLETE", loss, facts)
            error = "its validation score is not finite"
        return self.search.finish(proposal, "FAIL", None, facts | {"error": error[:1000]})


@dataclass
class _Proposals:
    """The supply of a sweep's trials. `count` of them are still to be taken."""

    trials: Trials
    count: int
    deadline: float
    running: dict[int, Proposal] = field(default_factory=dict)

    def left(self, gpu: bool) -> int:
        return self.count if self._searches(gpu) else 0

    def take(self, gpu: bool | None) -> Taken | None:
        if not (keys := self._searches(gpu)):
            return None
        proposal = self.trials.search.propose(keys)
        self.count -= 1
        self.running[self.count] = proposal
        model = proposal.search.model
        turn = self.trials.turns[proposal.search.turn]
        params = self.trials.params(model, proposal.point)
        trial = Trial(model, turn.defaults[model].inputs, (turn.setup.study.seed,), params, refit=False)
        folds = [replace(trial, roles=roles) for roles in [None, *turn.folds]]
        return Taken(self.count, (proposal.search.turn, folds), self._gpu(model))

    def _gpu(self, model: str) -> bool:
        return uses_gpu(self.trials.defaults[model].kind, self.trials.defaults[model].params)

    def _searches(self, gpu: bool | None) -> list[str]:
        """The last trials are kept for the searches that are owed one, however quick the other kind's workers are."""
        if self.count <= 0:
            return []
        portfolio = self.trials.search
        keys = portfolio.owed() if self.count <= len(portfolio.owed()) else portfolio.open()
        if time.monotonic() >= self.deadline:
            keys = [key for key in keys if portfolio.searches[key].orphans]
        return [key for key in keys if gpu in (None, self._gpu(portfolio.searches[key].model))]
