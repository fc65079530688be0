"""Posing an estimate."""

import numpy as np

from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.candidates import model_kinds
from fluxml.evaluation.study import Selection, Study
from fluxml.pipeline.inputs import eligible_inputs, named_inputs, rank_inputs, uninformative
from fluxml.pipeline.ranges import Range
from fluxml.pipeline.tasks.estimate import Estimate
from fluxml.studies.framing import Framing, seen_cycles

MAX_HISTORY = 336


def frame_estimate(study: Study, table: Table, targets: list[str], split: Split) -> Framing:
    roles = split.roles(table.time)
    train = (roles == Role.TRAIN) & np.isfinite(table.measured(targets[0]))
    notes: list[str] = []
    findings = {}
    if study.input_sets:
        asked = study.input_sets
    elif isinstance(study.inputs, Selection):
        eligible, notes = eligible_inputs(table, study.inputs, targets, roles)
        findings["importance"] = rank_inputs(table, eligible, targets, roles, study.seed)
        asked = {"": list(findings["importance"]["input"][: study.inputs.select])}
    else:
        asked = {"": study.inputs}

    sets = {}
    for name, listed in asked.items():
        found = named_inputs(table, [*listed, *study.extra_inputs], targets)
        reasons = {variable: uninformative(table.values(variable)[train]) for variable in found}
        for variable in (variable for variable in found if reasons[variable] == "never measured"):
            raise InputError(
                f"The input '{variable}' is never measured together with {targets[0]} in the training "
                "period. Remove it from 'inputs', or move the split."
            )
        notes += [
            f"The input {v} is constant in the training period and was left out." for v in found if reasons[v]
        ]
        sets[name] = [variable for variable in found if not reasons[variable]]
        if not sets[name]:
            raise InputError(
                "No input varies in the training period. List at least one that does under 'inputs'."
            )

    kinds = model_kinds(study).values()
    fixed = [table.find(name) for kind in kinds for name in kind.fixed_inputs]
    inputs = list(dict.fromkeys([*(name for names in sets.values() for name in names), *fixed]))
    history = study.history or int(
        np.clip((roles == Role.TRAIN).sum() // len(table.series) // 8, 1, MAX_HISTORY)
    )
    spreads = {name: float(np.nanstd(table.measured(name)[roles == Role.TRAIN])) or 1.0 for name in targets}
    cycles = seen_cycles(table, train) if study.calendar else []
    if cycles:
        notes.append(
            f"Beside the inputs, the models know the time of {' and '.join(cycles)} (the key 'calendar')."
        )
    known = np.isin(roles, [Role.TRAIN, Role.VALIDATION])
    learned = known & np.isfinite([table.measured(name) for name in targets]).any(axis=0)
    columns = {name: table.values(name) for name in inputs} | {name: table.measured(name) for name in targets}
    ranges = {
        name: Range.of(values[learned], study.is_signed(name), table.variables[name].unit)
        for name, values in columns.items()
    }
    task = Estimate(
        targets=targets,
        inputs=inputs,
        history=history if any(kind.uses_history for kind in kinds) else 1,
        units=spreads if len(targets) > 1 else {targets[0]: 1.0},
        cycles=cycles,
        ranges=ranges,
    )
    return Framing(task, sets, list(dict.fromkeys(notes)), findings)
