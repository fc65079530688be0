"""One model's trials in Optuna: proposing, pruning, recording and resuming them."""

import json
import math
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from fluxml.errors import InputError
from fluxml.tuning.space import SearchSpace

FORMAT_VERSION = 2
CHECKPOINTS = 10  # trials of any length are compared at these parts of their training
FIRST_CHECKPOINT = 3
UNPRUNED_TRIALS = 5
UNPRUNED_AFTER_START = 2
NEARBY_TRIALS = 10  # after a start, so many trials lie near the best so far
REACH = 0.2  # their typical distance from it, as a share of each range
MAX_CRASHES = 3  # a trial that was running at this many deaths of the driver is taken to be the cause
FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)

Sampler = Literal["tpe", "random", "grid"]

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class TrialRecord:
    """A finished trial. Only a complete one has a `value`; `facts` is what it was finished with."""

    number: int
    model: str
    state: str
    value: float
    point: dict[str, Any]
    curve: list[float]
    facts: dict[str, Any]
    turn: int

    @classmethod
    def of(cls, trial: FrozenTrial, search: "Search") -> "TrialRecord":
        facts = dict(trial.user_attrs.get("facts", {}))
        curve = facts.pop("curve", [])
        value = trial.values[0] if trial.state == TrialState.COMPLETE else math.nan
        number = trial.user_attrs.get("number", trial.number)
        point = trial.user_attrs.get("point", trial.params)
        return cls(number, search.model, trial.state.name, value, point, curve, facts, search.turn)


@dataclass
class Proposal:
    """A running trial."""

    trial: optuna.Trial
    search: "Search"
    point: dict[str, Any]
    curve: list[float] = field(default_factory=list)
    share: float = 0
    checkpoint: int = 0
    reported: Collection[int] = ()  # the checkpoints that it passed under an earlier driver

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
        if checkpoint not in self.reported:
            self.trial.report(min(filter(math.isfinite, self.curve), default=math.inf), checkpoint)
        return not (prune and self.trial.should_prune())


class Search:
    """`basis` is all that a trial's value depends on, by the words for it. It may not change.

    A search that shares a budget has a `start`: the model's own settings, which its first trial gets.
    `turn` numbers the rows that its trials are judged on. Only the values of one turn can be compared.
    """

    def __init__(
        self,
        storage: BaseStorage,
        name: str,
        space: SearchSpace,
        basis: Mapping[str, Any],
        sampler: Sampler,
        seed: int,
        model: str = "",
        start: Mapping[str, Any] | None = None,
        turn: int = 1,
    ) -> None:
        self.storage = storage
        self.space = space
        self.sampler = sampler
        self.model = model
        self.start = start
        self.turn = turn
        self.study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        self._bind(json.loads(json.dumps(basis)))
        self.id: str = self.study.user_attrs["id"]
        self.orphans = self._trials(TrialState.RUNNING, TrialState.WAITING)  # what an earlier driver has left
        self.count = len(self._trials())
        self.grid_size: float = math.inf
        self.unvisited: list[dict[str, Any]] | None = None
        if sampler == "grid":  # shuffled, so that a part of it covers the space too
            points = space.grid()
            visited = {frozenset(_planned(trial).items()) for trial in self._trials()}
            shuffled = (points[index] for index in np.random.default_rng(seed).permutation(len(points)))
            self.unvisited = [point for point in shuffled if frozenset(point.items()) not in visited][::-1]
            self.grid_size = self.count + len(self.unvisited)
        # With the first seed again, a resumed sweep would draw its first trials again.
        seed = int(np.random.SeedSequence([seed, self.count]).generate_state(1)[0])
        self._rng = np.random.default_rng([seed, *model.encode()])
        self.study.sampler = TPESampler(seed=seed) if sampler == "tpe" else RandomSampler(seed)
        self.study.pruner = optuna.pruners.MedianPruner(UNPRUNED_AFTER_START if start else UNPRUNED_TRIALS)

    def _bind(self, basis: dict[str, Any]) -> None:
        stored = self.study.user_attrs
        name = self.study.study_name
        if not self._trials() and stored.get("basis") != basis:
            facts = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex, "seconds": 0, "basis": basis}
            for key, value in facts.items():
                self.study.set_user_attr(key, value)
        elif stored.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"The sweep '{name}' was not made by this version of fluxml. Choose another --name."
            )
        else:
            check_basis(name, stored["basis"], basis)

    def _trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states or None)

    def _id_of(self, trial: FrozenTrial) -> int:
        study_id = self.storage.get_study_id_from_name(self.study.study_name)
        return self.storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)

    def records(self) -> list[TrialRecord]:
        return [TrialRecord.of(trial, self) for trial in self._trials(*FINISHED)]

    @property
    def has_more(self) -> bool:
        return self.unvisited != []

    def propose(self, number: int) -> Proposal:
        """A trial that an earlier driver has left, under its old number, or else a new one under this."""
        orphan = self.orphans.pop(0) if self.orphans else None
        if orphan and orphan.state == TrialState.RUNNING:
            trial = optuna.Trial(self.study, self._id_of(orphan))
            trial.set_user_attr("crashes", trial.user_attrs.get("crashes", 0) + 1)
        else:
            if not orphan:
                self._enqueue(number)
                self.count += 1
            trial = self.study.ask()
        drawn = self.space.draw(trial)
        reported = set(orphan.intermediate_values) if orphan else set()
        return Proposal(trial, self, trial.user_attrs.get("point", drawn), reported=reported)

    def _enqueue(self, number: int) -> None:
        """What is left open is drawn by the sampler. Of a start outside the space, it is told the nearest point."""
        facts: dict[str, Any] = {"number": number}
        fixed = {}
        if self.unvisited:
            fixed = self.unvisited.pop()
        elif self.start and not self.count:
            facts["point"] = self.space.within(self.start)
            fixed = self.space.near(self.start, self._rng, 0)
        elif self.start and self.sampler == "tpe" and self.count < NEARBY_TRIALS:
            centre = self.study.best_params if self._trials(TrialState.COMPLETE) else self.start
            fixed = self.space.near(centre, self._rng, REACH)
        if fixed or self.start or number != self.count:
            self.study.enqueue_trial(fixed, facts)

    def give_up_on_crashers(self) -> list[TrialRecord]:
        failed = []
        for trial in [each for each in self.orphans if each.user_attrs.get("crashes", 0) + 1 >= MAX_CRASHES]:
            reason = f"the driver died {MAX_CRASHES} times while this trial ran"
            self.storage.set_trial_user_attr(self._id_of(trial), "facts", {"error": reason})
            failed.append(TrialRecord.of(self.study.tell(trial.number, state=TrialState.FAIL), self))
        self.orphans = self._trials(TrialState.RUNNING, TrialState.WAITING)
        return failed

    def pause(self) -> None:
        """The driver is ending in good order, which is not to be held against the running trials."""
        for trial in self._trials(TrialState.RUNNING):
            self.storage.set_trial_user_attr(self._id_of(trial), "crashes", -1)
        self.orphans = self._trials(TrialState.RUNNING, TrialState.WAITING)

    def finish(
        self, proposal: Proposal, state: str, value: float | None, facts: Mapping[str, Any]
    ) -> TrialRecord:
        curve = [loss for loss in proposal.curve if math.isfinite(loss)]
        proposal.trial.set_user_attr("facts", {**facts, "curve": curve})
        return TrialRecord.of(self.study.tell(proposal.trial, value, TrialState[state]), self)

    def importance(self) -> dict[str, float]:
        """Each setting's share in what sets the better half apart, by PED-ANOVA. Empty with too few trials."""
        if len({trial.value for trial in self._trials(TrialState.COMPLETE)}) < UNPRUNED_TRIALS:
            return {}
        # Optuna's default, the best tenth, is two trials of a short sweep, which agree on something by chance.
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.5)
        return optuna.importance.get_param_importances(self.study, evaluator=evaluator)


def check_basis(name: str, stored: Mapping[str, Any], basis: Mapping[str, Any]) -> None:
    """Refuse to continue the sweep `name` if an entry of `basis` is not the stored one."""
    for words, value in basis.items():
        if value != stored.get(words):
            old = json.dumps(stored.get(words), ensure_ascii=False)
            new = json.dumps(value, ensure_ascii=False)
            raise InputError(
                f"The sweep '{name}' cannot be continued, because {words} has changed from {old} to {new}. "
                "Its trials could not be compared with new ones. Undo the change, or choose another --name."
            )


def _planned(trial: FrozenTrial) -> dict[str, Any]:
    """A trial's point, also if it was enqueued and has yet to draw it."""
    return trial.system_attrs.get("fixed_params", {}) | trial.params
