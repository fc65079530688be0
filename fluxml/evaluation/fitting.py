"""Fitting a study's candidates on an executor, and blending them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fluxml.analysis.blocks import time_blocks
from fluxml.data.splits import Role
from fluxml.evaluation.candidates import Candidate
from fluxml.evaluation.checkpoints import run_trials
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.pipeline.ensemble import Ensemble, Member
from fluxml.pipeline.trial import Outcome

FOLDS = 5


@dataclass(frozen=True)
class Fit:
    """`predictions` is repeats × `held_out(setup)`, in the user's units."""

    candidate: Candidate
    members: list[Member]
    predictions: np.ndarray
    spread: np.ndarray | None
    seconds: float
    places: list[tuple[str, str]]  # the node and the device of each trial
    weights: dict[str, float]  # a blend's, by the label of its member

    @property
    def mean(self) -> np.ndarray:
        return self.predictions.mean(axis=0)

    @property
    def ensemble(self) -> Ensemble:
        """The repeats of a candidate that is no blend."""
        [member] = self.members
        return member.ensemble

    @property
    def settings(self) -> dict[str, Any]:
        """The model's settings, with the values that its first repeat found for those that were left to it."""
        candidate = self.candidate
        params = candidate.settings
        fitted = {} if self.weights else vars(self.ensemble.first)
        for name, value in candidate.settings.items():
            found = fitted.get(f"{name}_")
            if (value is None or value == "search") and isinstance(found, int | float):
                params[name] = found
        del params["random_state"]
        facts = {"model": candidate.model, "inputs": list(candidate.inputs), "repeats": len(self.predictions)}
        return params | facts | ({"weight": self.weights} if self.weights else {})

    @property
    def curves(self) -> list[dict[str, list[float]]]:
        """Each repeat's learning curves, for its first output."""
        return [] if self.weights else [parts[0].curves_ for parts in self.ensemble.repeats]


def held_out(setup: PreparedStudy, fold: int = 1) -> pd.DataFrame:
    """The validation and test rows."""
    return (
        setup.target_rows[setup.target_rows["role"] >= Role.VALIDATION]
        .reset_index(drop=True)
        .assign(fold=fold)
    )


def scored_mask(target_rows: pd.DataFrame, role: Role) -> np.ndarray:
    """The target rows of a period on which all models are compared."""
    return ((target_rows["role"] == role) & target_rows["whole"]).to_numpy()


def cross_folds(target_rows: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each block of the validation period, the other blocks and the block itself.

    A period of a single time cannot be cut, and then stands in for both.
    """
    validation = (target_rows["role"] == Role.VALIDATION).to_numpy()
    block = np.full(len(target_rows), -1)
    block[validation] = time_blocks(target_rows["time"][validation], FOLDS)
    for number in range(block.max() + 1):
        others = validation & (block != number)
        yield (
            others if (others & scored_mask(target_rows, Role.VALIDATION)).any() else validation,
            block == number,
        )


def fit_candidates(
    setup: PreparedStudy,
    candidates: Sequence[Candidate],
    executor: Executor,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> Iterator[Fit]:
    """Yield each candidate as its last repeat finishes, and blends at the end."""
    target_rows = held_out(setup)
    plain = [candidate for candidate in candidates if not candidate.kind.combines]
    jobs = [(candidate, trial) for candidate in plain for trial in candidate.trials(setup.study)]
    totals = pd.Series([candidate.model for candidate, _ in jobs]).value_counts(sort=False)
    done = dict.fromkeys(totals.index, 0)
    for model in done:
        progress(model, 0, totals[model])
    outcomes: dict[str, dict[int, Outcome]] = defaultdict(dict)
    fits = {}
    for number, outcome in run_trials(executor, setup.problem, [trial for _, trial in jobs], checkpoints):
        candidate = jobs[number][0]
        outcomes[candidate.label][number] = outcome
        done[candidate.model] += 1
        progress(candidate.model, done[candidate.model], totals[candidate.model])
        if len(outcomes[candidate.label]) == len(candidate.trials(setup.study)):
            ordered = [outcome for _, outcome in sorted(outcomes.pop(candidate.label).items())]
            fits[candidate.label] = _joined(setup, target_rows, candidate, ordered)
            yield fits[candidate.label]
    for candidate in candidates:
        if candidate.kind.combines:
            yield _blended(target_rows, candidate, [fits[member.label] for member in plain])


def _joined(
    setup: PreparedStudy, target_rows: pd.DataFrame, candidate: Candidate, outcomes: list[Outcome]
) -> Fit:
    repeats = [parts for outcome in outcomes for parts in outcome.ensemble.repeats]
    spreads = [outcome.spread for outcome in outcomes if outcome.spread is not None]
    return Fit(
        candidate,
        [Member(1.0, replace(outcomes[0].ensemble, repeats=repeats))],
        setup.task.decode(target_rows, np.concatenate([outcome.output for outcome in outcomes])),
        np.concatenate(spreads) if spreads else None,
        sum(outcome.seconds for outcome in outcomes),
        [(outcome.node, outcome.device) for outcome in outcomes],
        {},
    )


def _blended(target_rows: pd.DataFrame, candidate: Candidate, fits: list[Fit]) -> Fit:
    """Each validation block is predicted with weights from the other blocks."""
    x = np.column_stack([fit.mean for fit in fits])
    unit = target_rows["unit"].to_numpy()
    observed = target_rows["observed"].to_numpy()
    usable = scored_mask(target_rows, Role.VALIDATION)

    def weights(rows: np.ndarray) -> np.ndarray:
        blend = candidate.kind(**candidate.params).fit(
            x[rows] / unit[rows, None], observed[rows] / unit[rows]
        )
        return vars(blend)["weights_"]

    final = weights(usable)
    predicted = x @ final
    for others, block in cross_folds(target_rows):
        predicted[block] = x[block] @ weights(others & usable)
    used = [(float(weight), fit) for weight, fit in zip(final, fits, strict=True) if weight > 0]
    members = [Member(weight, fit.ensemble) for weight, fit in used]
    return Fit(
        candidate,
        members,
        predicted[None],
        None,
        0.0,
        [],
        {fit.candidate.label: weight for weight, fit in used},
    )
