"""Everything that comes before training, where all bad input is refused."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.identity import Identity
from fluxml.data.splits import Role, Split, choose_split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate, model_kinds, spell_out
from fluxml.evaluation.study import Study
from fluxml.io.schema import InputSchema
from fluxml.models.threads import thread_limit
from fluxml.pipeline.inputs import named_targets
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps import STEPS
from fluxml.pipeline.task import Task
from fluxml.pipeline.trial import Problem
from fluxml.studies.framing.estimate import frame_estimate
from fluxml.studies.framing.forecast import frame_forecast

FRAMERS = {"estimate": frame_estimate, "forecast": frame_forecast}
MIN_TRAINING_ROWS = 5


@dataclass(frozen=True)
class PreparedStudy:
    """`target_rows` describes every element of `problem.y`, as `Samples` does, and adds its `role`."""

    study: Study
    digest: str
    layout: InputSchema
    identity: Identity
    table: Table
    steps: dict[str, Step]
    changed: dict[str, set[str]]  # the variables that each step made or altered
    split: Split
    task: Task
    problem: Problem
    target_rows: pd.DataFrame
    candidates: list[Candidate]
    findings: dict[str, pd.DataFrame]


@thread_limit(1)
def prepare_study(study: Study, source: Table) -> PreparedStudy:
    model_kinds(study)
    steps = {name: STEPS[name].parse(options, f"prepare.{name}") for name, options in study.prepare.items()}
    steps = dict(sorted(steps.items(), key=lambda item: item[1].needs_split))
    for name in (name for name, step in steps.items() if step.looks_ahead and study.task == "forecast"):
        raise InputError(
            f"The step '{name}' reads later rows, which a forecast cannot know. Use forecast.fill."
        )
    table, changed = source, {}

    def applied(name: str) -> Table:
        prepared = steps[name].apply(table, study.site)
        changed[name] = _changed(table, prepared)
        return prepared

    for name, step in steps.items():
        if not step.needs_split:
            table = applied(name)
    targets = named_targets(table, study.target)
    split = choose_split(_measured_times(table, targets), study.split, table.step_seconds)
    for name, step in steps.items():
        if step.needs_split:
            steps[name] = step.fit(table, split, study.site)
            table = applied(name)

    framing = FRAMERS[study.task](study, table, targets, split)
    table = replace(table, notes=(*table.notes, *framing.notes))
    samples = framing.task.samples(table, study.site)
    roles = np.where(
        np.isfinite(samples.y.ravel()), framing.task.roles(samples.target_rows, split), Role.UNUSED
    ).astype(np.int8)
    target_rows = samples.target_rows.assign(role=roles)
    _check_periods(target_rows, targets)
    complete = target_rows["whole"].to_numpy()
    problem = Problem(
        study.task, samples.x, samples.y, *(v.reshape(samples.y.shape) for v in (roles, complete))
    )
    return PreparedStudy(
        study,
        source.digest(),
        InputSchema.of(source, study.data, framing.task.needs),
        Identity.of(source, targets, np.isin(split.roles(source.time), [Role.TRAIN, Role.VALIDATION])),
        table,
        steps,
        changed,
        split,
        framing.task,
        problem,
        target_rows,
        spell_out(study, framing.input_sets),
        framing.findings,
    )


def _changed(before: Table, after: Table) -> set[str]:
    return {
        name
        for name in after.variables
        if name not in before.variables or not before.frame[name].equals(after.frame[name])
    }


def _measured_times(table: Table, targets: list[str]) -> pd.DatetimeIndex:
    measured = np.isfinite([table.measured(name) for name in targets])
    for name, rows in zip(targets, measured, strict=True):
        if not rows.any():
            state = "gap-filled" if np.isfinite(table.values(name)).any() else "missing"
            raise InputError(
                f"{table.name}: every value of the target {name} (column {table.variables[name].column}) is "
                f"{state}. Only measured values are trained on; choose another file, column or target."
            )
    return table.time[measured.any(axis=0)]


def _check_periods(target_rows: pd.DataFrame, targets: list[str]) -> None:
    for target in targets:
        for role, least in [(Role.TRAIN, MIN_TRAINING_ROWS), (Role.VALIDATION, 1), (Role.TEST, 1)]:
            whole = target_rows["whole"][(target_rows["role"] == role) & (target_rows["variable"] == target)]
            if whole.sum() < least:
                raise InputError(
                    f"The {role.name.lower()} period has {len(whole)} measured values of {target}, and "
                    f"{whole.sum()} of them have all inputs and enough history; at least {least} "
                    "must. Drop the inputs with long gaps, shorten 'history', or move the split.* dates."
                )
