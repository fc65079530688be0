"""Running a sweep's trials: the workers fit, and the driver scores, prunes and records."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fluxml.data.splits import Role
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.fitting import held_out
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.scoring import pooled_loss
from fluxml.execution.executor import Done, Executor, Stopped
from fluxml.models.base import Monitor
from fluxml.pipeline.trial import Problem, Trial, run_trial
from fluxml.tuning.search import Proposal, Search, TrialRecord

# Settings that change what a learning curve measures, so that two trials' curves cannot be compared.
UNITS_OF_CURVES = {"scaling", "loss"}


def validation_output(problem: Problem, trial: Trial, monitor: Monitor) -> tuple[np.ndarray, str]:
    """A trial's output and device. Its weights stay on the worker, as only the winner's are needed."""
    outcome = run_trial(problem, trial, monitor)
    return outcome.output[0], outcome.device


@dataclass(frozen=True)
class Trials:
    """`default` is the swept model with the study's own settings."""

    setup: PreparedStudy
    default: Candidate
    search: Search

    def params(self, point: dict[str, Any]) -> dict[str, Any]:
        return self.search.space.params(self.default.kind, self.default.params, point)

    @property
    def prunable(self) -> bool:
        """Whether a trial has one learning curve, in the same unit as the other trials'."""
        one_fit = self.default.kind.multi_output or self.setup.problem.y.shape[1] == 1
        return one_fit and not UNITS_OF_CURVES & set(self.search.space.dimensions)

    def run(
        self, executor: Executor, count: int, seconds: float | None, prune: bool
    ) -> Generator[TrialRecord]:
        """Yield up to `count` more trials, each once Optuna has it. None starts after `seconds`."""
        target_rows, model, inputs = held_out(self.setup), self.default.model, self.default.inputs
        running: dict[int, Proposal] = {}

        def jobs() -> Iterator[Trial]:
            for number, proposal in enumerate(self.search.proposals(seconds)):
                running[number] = proposal
                yield Trial(model, inputs, (self.setup.study.seed,), self.params(proposal.point), refit=False)

        def watch(number: int, share: float, loss: float) -> bool:
            return running[number].goes_on(share, loss, prune and self.prunable)

        try:
            for done in executor.stream(validation_output, self.setup.problem, jobs(), count, watch):
                yield self._finish(running.pop(done.number), done, target_rows)
        finally:
            self.search.pause()

    def _finish(self, proposal: Proposal, done: Done, target_rows: pd.DataFrame) -> TrialRecord:
        facts = {
            "seconds": done.seconds,
            "node": done.place.node,
            "device": done.place.device,
            "gpu": done.place.gpu,
        }
        if isinstance(done.failure, Stopped):
            return self.search.finish(proposal, "PRUNED", None, facts)
        error = f"{type(done.failure).__name__}: {done.failure}"
        if not done.failure:
            output, facts["device"] = done.result
            predicted = self.setup.task.decode(target_rows, output[None])[0]
            loss = pooled_loss(target_rows, predicted, self.setup.study.objective, Role.VALIDATION)
            if math.isfinite(loss):
                return self.search.finish(proposal, "COMPLETE", loss, facts)
            error = "its validation score is not finite"
        return self.search.finish(proposal, "FAIL", None, facts | {"error": error[:1000]})
