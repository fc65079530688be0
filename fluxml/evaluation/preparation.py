"""Everything that comes before training, where all bad input is refused."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.folds import choose_folds
from fluxml.data.identity import Identity
from fluxml.data.neighbours import apart_from_neighbours
from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import Candidate, model_kinds, spell_out
from fluxml.evaluation.study import Study
from fluxml.io.schema import InputSchema
from fluxml.models.threads import thread_limit
from fluxml.pipeline.inputs import named_targets
from fluxml.pipeline.rivers import is_too_fine
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps import STEPS
from fluxml.pipeline.task import Task
from fluxml.pipeline.trial import Problem

MIN_TRAINING_ROWS = 5
VALIDATION_YEARS = 4


@dataclass(frozen=True)
class PreparedStudy:
    """`target_rows` describes every element of `problem.y`, as `Samples` does, and adds its `role`."""

    study: Study
    source: Table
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


@dataclass(frozen=True)
class Plan:
    """A study made ready for each of its folds. `final` is for the model of all rows, if one is wanted."""

    folds: list[PreparedStudy]
    final: PreparedStudy | None

    def changed(self, change: Callable[[PreparedStudy], PreparedStudy]) -> "Plan":
        return Plan(list(map(change, self.folds)), self.final and change(self.final))


@thread_limit(1)
def plan_study(
    study: Study, source: Table, settle: Callable[[list[Split]], list[Split]] | None = None
) -> Plan:
    """Everything that is fitted before the models is fitted here, anew for each fold.

    `settle` is given the splits that the study's keys lead to, and returns those to use. By default, series
    are kept out of their neighbours' held-out periods.
    """
    model_kinds(study)
    steps = {name: STEPS[name].parse(options, f"prepare.{name}") for name, options in study.prepare.items()}
    if is_too_fine(study, source) and "average" not in steps:
        steps["average"] = STEPS["average"].parse({"step": "1h"})
    steps = dict(sorted(steps.items(), key=lambda item: item[1].needs_split))
    forecasts = study.task_kind.family == "forecast"
    for name, step in steps.items():
        if step.looks_ahead and forecasts:
            raise InputError(
                f"The step '{name}' reads later rows, which a forecast cannot know. Use forecast.fill."
            )
    table, changed = _applied({k: step for k, step in steps.items() if not step.needs_split}, source, study)
    targets = named_targets(table, study.target)
    memory = None if forecasts else (study.history or 0) * table.step_seconds
    times = _measured_times(table, targets)
    splits = choose_folds(times, study.split, table.step_seconds, study.is_network, memory)
    if forecasts and table.is_annual and len(times) > 1 and not study.split.validation_from:
        splits = [_with_several_years(split, times) for split in splits]
    if settle is None:
        splits = [apart_from_neighbours(split, times, table, study.site) for split in splits]
    else:
        splits = settle(splits)
    digest = source.digest()

    def prepared(split: Split, *needed: Role) -> PreparedStudy:
        own = table
        fitted = dict(steps)
        made = dict(changed)
        for name, step in steps.items():
            if step.needs_split:
                fitted[name] = step.fit(own, split, study.site)
                own, more = _applied({name: fitted[name]}, own, study)
                made |= more
        posed = study.task_kind.fit(study, own, targets, split, list(model_kinds(study).values()))
        task = posed.task
        own = replace(own, notes=(*own.notes, *posed.notes))
        samples = task.samples(own, study.site)
        roles = np.where(np.isfinite(samples.y.ravel()), task.roles(samples.target_rows, split), Role.UNUSED)
        target_rows = samples.target_rows.assign(role=roles.astype(np.int8))
        _check_periods(target_rows, targets, [Role.TRAIN, Role.VALIDATION, *needed])
        masks = (target_rows[name].to_numpy().reshape(samples.y.shape) for name in ("role", "whole"))
        return PreparedStudy(
            study,
            source,
            digest,
            InputSchema.of(source, study.data, task.needs),
            Identity.of(source, targets, np.isin(split.of(source), [Role.TRAIN, Role.VALIDATION])),
            own,
            fitted,
            made,
            split,
            task,
            Problem(task.family, samples.x, samples.y, *masks),
            target_rows,
            spell_out(study, posed.input_sets),
            posed.findings,
        )

    folds = []
    refusals = []
    for split in splits:
        try:
            folds.append(prepared(split, Role.TEST))
        except EmptyPeriod as refusal:  # an outage may take all the months of one turn
            refusals.append(refusal)
    if refusals and not (splits[0].months and len(folds) > len(refusals)):
        raise refusals[0]
    refit = study.registry.refit
    if refit is None:
        refit = bool(splits[0].months) or study.registry.champion
    until = table.time.max() + pd.Timedelta(seconds=1)
    return Plan(folds, prepared(folds[-1].split.without_test(until)) if refit else None)


class EmptyPeriod(InputError):
    """A period has too few rows that can be used."""


def _applied(steps: dict[str, Step], table: Table, study: Study) -> tuple[Table, dict[str, set[str]]]:
    changed = {}
    for name, step in steps.items():
        before = table
        table = step.apply(before, study.site)
        changed[name] = _changed(before, table)
    return table, changed


def _changed(before: Table, after: Table) -> set[str]:
    return {
        name
        for name in after.variables
        if name not in before.variables or not before.frame[name].equals(after.frame[name])
    }


def _measured_times(table: Table, targets: list[str]) -> dict[str, pd.DatetimeIndex]:
    measured = np.isfinite([table.measured(name) for name in targets])
    for name, rows in zip(targets, measured, strict=True):
        if not rows.any():
            state = "gap-filled" if np.isfinite(table.values(name)).any() else "missing"
            raise InputError(
                f"{table.name}: every value of the target {name} (column {table.variables[name].column}) is "
                f"{state}. Only measured values are trained on; choose another file, column or target."
            )
    kept = table.frame[measured.any(axis=0)]
    return {name: pd.DatetimeIndex(times) for name, times in kept.groupby("series", sort=False)["time"]}


def _with_several_years(split: Split, times: dict[str, pd.DatetimeIndex]) -> Split:
    """However many series a year has, it is one draw of the weather. Up to a third of the years validate."""
    start, validation, test, _ = split.edges
    years = pd.DatetimeIndex(np.unique(np.concatenate([each.to_numpy() for each in times.values()])))
    years = years[(years >= start) & (years < test)]
    first = years[-max(1, min(VALIDATION_YEARS, len(years) // 3))]
    return split.model_copy(update={"validation_from": first.isoformat()}) if first < validation else split


def _check_periods(target_rows: pd.DataFrame, targets: list[str], roles: list[Role]) -> None:
    for target in targets:
        for role in roles:
            least = MIN_TRAINING_ROWS if role == Role.TRAIN else 1
            whole = target_rows["whole"][(target_rows["role"] == role) & (target_rows["variable"] == target)]
            if whole.sum() < least:
                raise EmptyPeriod(
                    f"The {role.name.lower()} period has {len(whole)} measured values of {target}, and "
                    f"{whole.sum()} of them have all inputs and enough history; at least {least} "
                    "must. Drop the inputs with long gaps, shorten 'history', or move the split.* dates."
                )
