"""Posing a forecast. What the study leaves open comes from the lags between its stations."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd

from fluxml.analysis.lags import arrival_times
from fluxml.data.network import place_stations
from fluxml.data.splits import Role, Split
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.evaluation.study import Selection, Study
from fluxml.io.vocabulary import COORDINATES
from fluxml.pipeline.inputs import named_inputs, uninformative
from fluxml.pipeline.panel import kinds_of, side_by_side, time_axis
from fluxml.pipeline.scales import Scale
from fluxml.pipeline.screening import Screen
from fluxml.pipeline.tasks.forecast import Forecast
from fluxml.studies.framing import Framing, seen_cycles

USUAL_HISTORY = 12
SEASON_SECONDS = 3 * 365 * 86400  # with fewer years, a network takes one year's flood for the season
LAG_CAP_SECONDS = 5 * 86400
LAG_CAP_STEPS = (6, 120)


def period_frame(table: Table, split: Split, name: str, *roles: Role) -> pd.DataFrame:
    """A variable's measured values in some periods, as time × series."""
    time = time_axis(table)
    values = side_by_side(table, table.measured, [name], time, table.series)[..., 0]
    return pd.DataFrame(values, time, table.series)[np.isin(split.roles(time), roles)]


def lag_cap(table: Table, steps: int) -> int:
    """The longest lag that is looked for between two stations."""
    return max(1, min(int(np.clip(LAG_CAP_SECONDS // table.step_seconds, *LAG_CAP_STEPS)), steps // 4))


def suggested(arrivals: pd.Series, steps: int) -> tuple[int, int]:
    """The horizon is the travel time through the network, and the history twice that."""
    travel = max(1, math.ceil(arrivals.max() - 0.25))
    return min(travel, max(1, steps // 10)), min(max(2 * travel, USUAL_HISTORY), max(2, steps // 4))


def frame_forecast(study: Study, table: Table, targets: list[str], split: Split) -> Framing:
    train = split.roles(table.time) == Role.TRAIN
    future = list(dict.fromkeys(map(table.find, study.future_inputs)))
    for name in set(future) & set(targets):
        raise InputError(
            f"{name} cannot be both a target and known ahead. Take it out of 'target' or 'future_inputs'."
        )
    named_inputs(table, future, targets, "future_inputs")
    notes: list[str] = []
    listed = _offered(study.inputs, table) if isinstance(study.inputs, Selection) else study.inputs
    sets = {}
    for set_name, asked in (study.input_sets or {"": listed}).items():
        found = [
            v
            for v in dict.fromkeys(map(table.find, [*asked, *study.extra_inputs, *future]))
            if v not in targets
        ]
        reasons = {name: uninformative(table.measured(name)[train]) for name in found}
        notes += [
            f"The input {v} is {reasons[v]} in the training period and was left out."
            for v in found
            if reasons[v]
        ]
        sets[set_name] = [name for name in found if not reasons[name]]
    inputs = list(dict.fromkeys(name for names in sets.values() for name in names))

    frames = {name: period_frame(table, split, name, Role.TRAIN) for name in [*targets, *inputs]}
    known = {name: period_frame(table, split, name, Role.TRAIN, Role.VALIDATION) for name in frames}
    latest = split.roles(known[targets[0]].index) == Role.VALIDATION
    steps, places, findings = len(frames[targets[0]]), None, {}
    arrivals = pd.Series(0.0, table.series)
    if (study.forecast.network or study.layout) and len(table.series) > 1:
        arrivals = arrival_times(frames[targets[0]], lag_cap(table, steps))
        flows_into = dict(pairwise(arrivals.index)) if study.layout is None else study.layout
        places = place_stations(list(arrivals.index), flows_into)
        findings["arrivals"] = arrivals.to_frame("steps").assign(into=arrivals.index.map(flows_into.get))
        if study.layout is None:
            notes.append(
                f"With no 'layout', the lags put the stations in this order: {' → '.join(arrivals.index)}."
            )
    horizon, history = suggested(arrivals, steps)
    if study.history == 1:
        raise InputError("A forecast works from changes, so 'history' must be at least 2.")

    cycles = seen_cycles(table, train) if study.calendar else []
    if steps * table.step_seconds < SEASON_SECONDS:
        cycles = [cycle for cycle in cycles if cycle != "year"]
    kind_part, kinds = (0, []) if places else kinds_of(table.series)
    task = Forecast(
        targets=targets,
        inputs=inputs,
        history=study.history or history,
        cycles=cycles,
        horizon=study.horizon or horizon,
        future_inputs=[name for name in future if name in inputs],
        places=places,
        kind_part=kind_part,
        kinds=kinds,
        scales={
            k: Scale.fit(frame, study.forecast.ratios, study.is_signed(k)) for k, frame in frames.items()
        },
        screens={k: Screen.fit(frame, latest, study.is_signed(k)) for k, frame in known.items()},
        fill=study.forecast.fill,
        outliers=study.forecast.outliers,
    )
    notes.append(f"Each forecast reads the last {task.history} steps and gives the next {task.horizon}.")
    return Framing(task, sets, list(dict.fromkeys(notes)), findings)


def _offered(request: Selection, table: Table) -> list[str]:
    """Every input is in the past, so none can give the target away: the first ones are taken as they come."""
    left_out = {*COORDINATES, *map(table.find, request.exclude)}
    names = request.among or [name for name, variable in table.variables.items() if not variable.auxiliary]
    return [name for name in names if name not in left_out][: request.select]
