"""Which variables a study's models get: the user's lists, or the ones that a forest leans on most."""

import numpy as np
import pandas as pd

from fluxml.analysis.importance import permutation_importance
from fluxml.data.splits import Role
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.variables.non_inputs import relatives
from fluxml.io.variables.vocabulary import COORDINATES
from fluxml.pipeline.options import Selection, TaskOptions

MIN_COVERAGE = 0.7  # of the rows with a measured target, in training and in validation
COPY_CORRELATION = 0.995
TRAINING_ROWS = 20_000
VALIDATION_ROWS = 3000


def named_targets(table: Table, names: list[str]) -> list[str]:
    """`all` stands for every variable that varies within a series."""
    if names != ["all"] or "all" in table.variables:
        return list(dict.fromkeys(map(table.find, names)))
    plain = [name for name, variable in table.variables.items() if not variable.auxiliary]
    varying = table.frame.groupby("series", observed=True)[plain].nunique().max() > 1
    if not varying.any():
        raise InputError(f"{table.name} has no variable that varies. Check it with 'fluxml inspect'.")
    return list(varying.index[varying])


def named_inputs(table: Table, names: list[str], targets: list[str], key: str = "inputs") -> list[str]:
    """The variables that the user means, unless one would give a target away."""
    found = list(dict.fromkeys(map(table.find, names)))
    for target in targets:
        related = relatives(table, target)
        if leaking := [name for name in found if name in related]:
            raise InputError(
                f"The input '{leaking[0]}' is the target {target} or is computed from it, so its scores would "
                f"mean nothing. Remove it from '{key}'."
            )
    return found


def uninformative(values: np.ndarray) -> str | None:
    """Why training rows with these values teach nothing, if so."""
    if np.isnan(values).all():
        return "never measured"
    return "constant" if np.nanmin(values) == np.nanmax(values) else None


def rank_inputs(
    table: Table, names: list[str], targets: list[str], roles: np.ndarray, seed: int
) -> pd.DataFrame:
    """Permutation importance on validation rows, of a forest grown on training rows; best first."""
    # Imported late: it brings LightGBM, which reading a study file does not need.
    from fluxml.models.estimate.forest import Forest

    rng = np.random.default_rng(seed)
    x = table.matrix(names)
    falls = []
    for target in targets:
        y = table.measured(target)
        measured = np.isfinite(y)
        train = rng.permutation(np.flatnonzero((roles == Role.TRAIN) & measured))[:TRAINING_ROWS]
        validation = rng.permutation(np.flatnonzero((roles == Role.VALIDATION) & measured))[:VALIDATION_ROWS]
        forest = Forest(trees=40, leaves=256, random_state=seed).fit(x[train], y[train])
        falls.append(permutation_importance(forest.predict, x[validation], y[validation], seed))
    mean = np.mean(falls, axis=0)
    ranking = pd.DataFrame({"input": names, "importance": mean.mean(axis=0), "sd": mean.std(axis=0, ddof=1)})
    return ranking.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def eligible_inputs(
    table: Table, request: Selection, targets: list[str], roles: np.ndarray
) -> tuple[list[str], list[str]]:
    """The variables that may be selected, and notes on those that may not."""
    names = [table.find(name) for name in request.among or []]
    names = names or [name for name, variable in table.variables.items() if not variable.auxiliary]
    excluded = {table.find(name) for name in request.exclude} | set(targets)
    related = set().union(*(relatives(table, target) for target in targets))
    y = table.measured(targets[0])
    train, validation = ((roles == role) & np.isfinite(y) for role in (Role.TRAIN, Role.VALIDATION))

    def objection(name: str) -> str | None:
        values = table.values(name)
        if name in related:
            return "computed from the target"
        if reason := uninformative(values[train]):
            return f"{reason} in the training period"
        if min(np.isfinite(values[rows]).mean() for rows in (train, validation)) < MIN_COVERAGE:
            return f"present in under {MIN_COVERAGE:.0%} of the training or validation rows"
        if abs(pd.Series(values[train]).corr(pd.Series(y[train]))) > COPY_CORRELATION:
            return "almost a copy of the target"
        return None

    groups: dict[str | None, list[str]] = {None: []}
    for name in names:
        if name not in excluded:
            groups.setdefault(objection(name), []).append(name)
    eligible = groups.pop(None)
    notes = [
        f"Not offered as inputs, being {reason}: {', '.join(group)}." for reason, group in groups.items()
    ]
    if not eligible:
        raise InputError(
            f"{table.name} has no variable to select as an input. {' '.join(notes)} List 'inputs' by name."
        )
    return eligible, notes


def estimating_inputs(
    options: TaskOptions, table: Table, targets: list[str], roles: np.ndarray
) -> tuple[dict[str, list[str]], list[str], dict[str, pd.DataFrame]]:
    """An estimate's input sets, notes on what was left out, and the ranking if they were selected."""
    notes: list[str] = []
    findings = {}
    asked = options.input_sets
    if not asked and isinstance(options.inputs, Selection):
        eligible, notes = eligible_inputs(table, options.inputs, targets, roles)
        findings["importance"] = rank_inputs(table, eligible, targets, roles, options.seed)
        asked = {"": list(findings["importance"]["input"][: options.inputs.select])}
    elif not asked and isinstance(options.inputs, list):
        asked = {"": options.inputs}
    train = (roles == Role.TRAIN) & np.isfinite(table.measured(targets[0]))
    sets = {}
    for name, listed in asked.items():
        found = named_inputs(table, [*listed, *options.extra_inputs], targets)
        reasons = {variable: uninformative(table.values(variable)[train]) for variable in found}
        if absent := [variable for variable in found if reasons[variable] == "never measured"]:
            raise InputError(
                f"The input '{absent[0]}' is never measured together with {targets[0]} in the training "
                "period. Remove it from 'inputs', or move the split."
            )
        sets[name] = _informative(reasons, notes)
        if not sets[name]:
            raise InputError(
                "No input varies in the training period. List at least one that does under 'inputs'."
            )
    return sets, notes, findings


def forecasting_inputs(
    options: TaskOptions, table: Table, targets: list[str], train: np.ndarray
) -> tuple[dict[str, list[str]], list[str], list[str]]:
    """A forecast's input sets, notes on what was left out, and the inputs that are known ahead.

    Any other input is in the past, and cannot give the target away: the first ones are taken as they come.
    """
    future = list(dict.fromkeys(map(table.find, options.future_inputs)))
    if both := [name for name in future if name in targets]:
        raise InputError(
            f"{both[0]} cannot be both a target and known ahead. Take it out of 'target' or 'future_inputs'."
        )
    named_inputs(table, future, targets, "future_inputs")
    listed = options.inputs
    if isinstance(listed, Selection):
        left_out = {*COORDINATES, *map(table.find, listed.exclude)}
        names = listed.among or [name for name, variable in table.variables.items() if not variable.auxiliary]
        listed = [name for name in names if name not in left_out][: listed.select]
    sets = {}
    notes: list[str] = []
    for set_name, asked in (options.input_sets or {"": listed}).items():
        found = dict.fromkeys(map(table.find, [*asked, *options.extra_inputs, *future]))
        sets[set_name] = _informative(
            {v: uninformative(table.measured(v)[train]) for v in found if v not in targets}, notes
        )
    return sets, notes, future


def _informative(reasons: dict[str, str | None], notes: list[str]) -> list[str]:
    notes += [
        f"The input {v} is {why} in the training period and was left out."
        for v, why in reasons.items()
        if why
    ]
    return [name for name, why in reasons.items() if not why]
