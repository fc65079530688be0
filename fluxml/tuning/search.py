"""A sweep's trials in Optuna: proposing, pruning, recording and resuming them."""

import json
import math
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import optuna
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from fluxml.errors import InputError
from fluxml.tuning.space import SearchSpace

FORMAT_VERSION = 1
CHECKPOINTS = 10  # trials of any length are compared at these parts of their training
FIRST_CHECKPOINT = 3
UNPRUNED_TRIALS = 5
MAX_CRASHES = 3  # a trial that was running at this many deaths of the driver is taken to be the cause
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)

Sampler = Literal["tpe", "random", "grid"]

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class TrialRecord:
    """A finished trial. Only a complete one has a `value`; `facts` is what it was finished with."""

    number: int
    state: str
    value: float
    point: dict[str, Any]
    curve: list[float]
    facts: dict[str, Any]

    @classmethod
    def of(cls, trial: FrozenTrial) -> "TrialRecord":
        facts = dict(trial.user_attrs.get("facts", {}))
        value = trial.values[0] if trial.state == TrialState.COMPLETE else math.nan
        return cls(trial.number, trial.state.name, value, trial.params, facts.pop("curve", []), facts)


@dataclass
class Proposal:
    """A running trial."""

    trial: optuna.Trial
    point: dict[str, Any]
    curve: list[float] = field(default_factory=list)
    share: float = 0
    checkpoint: int = 0

    def goes_on(self, share: float, loss: float, prune: bool) -> bool:
        """Take a point of the learning curve, and judge the lowest loss so far at each checkpoint."""
        if share <= self.share:  # the trial has started again on another worker
            return True
        self.share = share
        self.curve.append(loss)
        checkpoint = int(share * CHECKPOINTS + 1e-9)
        if checkpoint == self.checkpoint or not FIRST_CHECKPOINT <= checkpoint < CHECKPOINTS:
            return True
        self.checkpoint = checkpoint
        if checkpoint not in self.trial.storage.get_trial(self.trial._trial_id).intermediate_values:
            self.trial.report(min(filter(math.isfinite, self.curve), default=math.inf), checkpoint)
        return not (prune and self.trial.should_prune())


class Search:
    """`basis` is all that a trial's value depends on, by the words for it. It may not change."""

    def __init__(
        self,
        storage: BaseStorage,
        name: str,
        space: SearchSpace,
        basis: Mapping[str, Any],
        sampler: Sampler,
        seed: int,
    ) -> None:
        self.storage, self.space = storage, space
        self.study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        self._bind(json.loads(json.dumps(basis)))
        self.id: str = self.study.user_attrs["id"]
        self.grid = None
        if sampler == "grid":  # shuffled, so that a part of it covers the space too
            points = space.grid()
            self.grid = [points[index] for index in np.random.default_rng(seed).permutation(len(points))]
        # With the first seed again, a resumed sweep would draw its first trials again.
        seed = int(np.random.SeedSequence([seed, len(self._trials())]).generate_state(1)[0])
        samplers = optuna.samplers
        self.study.sampler = (
            samplers.TPESampler(seed=seed) if sampler == "tpe" else samplers.RandomSampler(seed)
        )
        self.study.pruner = optuna.pruners.MedianPruner(UNPRUNED_TRIALS)

    def _bind(self, basis: dict[str, Any]) -> None:
        stored, name = self.study.user_attrs, self.study.study_name
        if not self._trials():
            for key, value in {
                "format_version": FORMAT_VERSION,
                "id": uuid.uuid4().hex,
                "basis": basis,
            }.items():
                self.study.set_user_attr(key, value)
        elif stored.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"The sweep '{name}' was not made by this version of fluxml. Choose another --name."
            )
        elif changed := [k for k in basis | stored["basis"] if basis.get(k) != stored["basis"].get(k)]:
            old, new = (
                json.dumps(each.get(changed[0]), ensure_ascii=False) for each in (stored["basis"], basis)
            )
            raise InputError(
                f"The sweep '{name}' cannot be continued, because {changed[0]} has changed from {old} to {new}. "
                "Its trials could not be compared with new ones. Undo the change, or choose another --name."
            )

    def _trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states or None)

    def records(self) -> list[TrialRecord]:
        return [TrialRecord.of(trial) for trial in self._trials(*FINISHED)]

    @property
    def is_begun(self) -> bool:
        return bool(self._trials())

    def remember(self, key: str, value: Any) -> None:
        """Keep a value with the sweep."""
        self.study.set_user_attr(key, value)

    def recalled(self, key: str) -> Any:
        return self.study.user_attrs.get(key)

    def proposals(self, seconds: float | None = None) -> Iterator[Proposal]:
        """The trials that an earlier driver left running, under their old numbers, and then new ones.

        They end when the grid does, or after `seconds`.
        """
        deadline = time.monotonic() + (seconds or math.inf)
        orphans = self._trials(TrialState.RUNNING)
        unvisited = self._unvisited()
        while time.monotonic() < deadline:
            if orphans:
                trial = optuna.Trial(self.study, orphans.pop(0)._trial_id)
                trial.set_user_attr("crashes", trial.user_attrs.get("crashes", 0) + 1)
            elif self.grid is None or self._trials(TrialState.WAITING):
                trial = self.study.ask()
            elif point := next(unvisited, None):
                self.study.enqueue_trial(point)
                trial = self.study.ask()
            else:
                return
            yield Proposal(trial, self.space.draw(trial))

    def _unvisited(self) -> Iterator[dict[str, Any]]:
        visited = {frozenset(trial.params.items()) for trial in self._trials()}
        yield from (point for point in self.grid or [] if frozenset(point.items()) not in visited)

    def give_up_on_crashers(self) -> None:
        for trial in self._trials(TrialState.RUNNING):
            if trial.user_attrs.get("crashes", 0) + 1 >= MAX_CRASHES:
                reason = f"the driver died {MAX_CRASHES} times while this trial ran"
                self.storage.set_trial_user_attr(trial._trial_id, "facts", {"error": reason})
                self.study.tell(trial.number, state=TrialState.FAIL)

    def pause(self) -> None:
        """The driver is ending in good order, which is not to be held against the running trials."""
        for trial in self._trials(TrialState.RUNNING):
            self.storage.set_trial_user_attr(trial._trial_id, "crashes", -1)

    def finish(
        self, proposal: Proposal, state: str, value: float | None, facts: Mapping[str, Any]
    ) -> TrialRecord:
        curve = [loss for loss in proposal.curve if math.isfinite(loss)]
        proposal.trial.set_user_attr("facts", {**facts, "curve": curve})
        return TrialRecord.of(self.study.tell(proposal.trial, value, TrialState[state]))

    def importance(self) -> dict[str, float]:
        """Each setting's share in what sets the better half apart, by PED-ANOVA. Empty with too few trials."""
        if len({trial.value for trial in self._trials(TrialState.COMPLETE)}) < UNPRUNED_TRIALS:
            return {}
        # Optuna's default, the best tenth, is two trials of a short sweep, which agree on something by chance.
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.5)
        return optuna.importance.get_param_importances(self.study, evaluator=evaluator)
