"""A trial: settings and arrays in, predictions and weights out. It touches nothing else."""

import platform
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fluxml.data.splits import Role
from fluxml.models import registry
from fluxml.models.base import Examples, Model, Monitor
from fluxml.pipeline.ensemble import Ensemble


@dataclass(frozen=True)
class Problem:
    """The data that all trials share. `roles` and `complete` have the shape of `y`."""

    task: str
    x: Any
    y: np.ndarray
    roles: np.ndarray
    complete: np.ndarray


@dataclass(frozen=True)
class Trial:
    """`roles` replaces the problem's own, for a fold. Without `refit`, test rows are not predicted."""

    model: str
    inputs: tuple[str, ...]
    seeds: tuple[int, ...]
    params: dict[str, Any] = field(default_factory=dict)
    refit: bool = True
    roles: np.ndarray | None = None


@dataclass(frozen=True)
class Outcome:
    """`output` is repeats × the validation and test rows, in the order of the target rows.

    Validation target rows come from the fit on training rows; test rows, and the ensemble, from the
    refit on both.
    """

    ensemble: Ensemble
    output: np.ndarray
    spread: np.ndarray | None
    seconds: float
    node: str
    device: str


def run_trial(problem: Problem, trial: Trial, monitor: Monitor | None = None) -> Outcome:
    started = time.perf_counter()
    kind = registry(problem.task)[trial.model]
    roles = problem.roles if trial.roles is None else trial.roles
    x = problem.x.select(trial.inputs)
    parts: list[Any] = [np.s_[:]] if kind.multi_output else [np.s_[:, i] for i in range(problem.y.shape[1])]
    repeats = [[kind(**trial.params, random_state=seed) for _ in parts] for seed in trial.seeds]
    ensemble = Ensemble(trial.model, trial.inputs, repeats)
    held_out_roles = roles[roles >= Role.VALIDATION]
    output, spread = np.full((2, len(repeats), len(held_out_roles)), np.nan)

    def examples(target_rows: np.ndarray, part: Any) -> Examples:
        samples = _samples_with(target_rows[part])
        y = np.where(target_rows, problem.y, np.nan)[part]
        return Examples(ensemble.first.view(x[samples]), y[samples])

    def predict(role: Role) -> None:
        samples = _samples_with(roles == role)
        if samples.any():
            target_rows = (roles == role)[samples].ravel()
            values, sizes = ensemble.predict_with_spread(x[samples])
            output[:, held_out_roles == role] = values[:, target_rows]
            if sizes is not None:
                spread[:, held_out_roles == role] = sizes[:, target_rows]

    usable = problem.complete | kind.learns_gaps
    train = roles == Role.TRAIN
    validation = roles == Role.VALIDATION
    for index, part in enumerate(parts):
        held_out = examples(validation & problem.complete, part) if validation.any() else None
        kind.fit_repeats(
            [models[index] for models in repeats], examples(train & usable, part), held_out, monitor
        )
    predict(Role.VALIDATION)
    if trial.refit:
        if validation.any():
            for index, part in enumerate(parts):
                both = examples((train | validation) & usable, part)
                kind.refit_repeats([models[index] for models in repeats], both)
        predict(Role.TEST)
    seconds = time.perf_counter() - started
    own_spread = spread if kind.probabilistic else None
    return Outcome(ensemble, output, own_spread, seconds, platform.node(), _device(ensemble.first))


def _samples_with(target_rows: np.ndarray) -> np.ndarray:
    return np.asarray(target_rows.reshape(len(target_rows), -1).any(axis=1))


def _device(model: Model) -> str:
    if not hasattr(model, "device"):
        return "cpu"
    from fluxml.models.devices import resolve_device  # with torch

    return str(resolve_device(model.device))
