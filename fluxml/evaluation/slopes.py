"""How the chosen model's estimates change with each input, on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.splits import Role
from fluxml.data.windows import Windows
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.pipeline.ensemble import Member

MOST_ROWS = 2400
NUDGE = 0.25  # standard deviations: wide enough to cross several of a tree's steps
# An input rests if this share of its rows lies this near its lowest value, as light does at night and rain on dry days.
RESTING_ROWS = 0.15
RESTING_SPAN = 0.01


@dataclass(frozen=True)
class Slopes:
    """`rows` are the target rows of the first target. The others have a column for each input, in the user's units."""

    rows: pd.DataFrame
    inputs: pd.DataFrame
    slopes: pd.DataFrame


def input_slopes(results: Results, executor: Executor) -> Slopes:
    """An input is raised at all times, its past included, so a slope is the answer to a lasting change.

    Where it rests, it is left alone and has no slope: no model has seen light at midnight.
    """
    setup = results.setup
    members = results.scored[results.best].fit.members
    rows = setup.target_rows.iloc[:: len(setup.task.targets)].reset_index(drop=True)
    held_out = np.flatnonzero((rows["role"] >= Role.VALIDATION) & rows["whole"])
    kept = np.sort(np.random.default_rng(setup.study.seed).permutation(held_out)[:MOST_ROWS])
    x = setup.problem.x[kept]
    rows = rows.iloc[kept].reset_index(drop=True)
    inputs = pd.DataFrame(x.values[kept, : len(x.names)], columns=x.names)
    used = [name for name in x.names if any(name in member.ensemble.inputs for member in members)]
    nudges = NUDGE * inputs[used].std()[lambda spread: spread > 0]
    floors = {name: _resting_level(inputs[name]) for name in nudges.index}
    changes = [(x.names[0], 0.0, np.inf), *((name, size, floors[name]) for name, size in nudges.items())]
    done = dict(executor.map(_nudged, (x, members), changes))
    plain, *raised = (done[number][:: len(setup.task.targets)] * rows["stride"] for number in sorted(done))
    slopes = {
        name: ((each - plain) / nudges[name]).where(inputs[name] > floors[name])
        for name, each in zip(nudges.index, raised, strict=True)
    }
    return Slopes(rows, inputs[nudges.index], pd.DataFrame(slopes))


def _resting_level(values: pd.Series) -> float:
    low, high = values.quantile([0.01, 0.99])
    level = low + RESTING_SPAN * (high - low)
    return level if (values <= level).mean() >= RESTING_ROWS else -np.inf


def _nudged(shared: tuple[Windows, list[Member]], change: tuple[str, float, float]) -> np.ndarray:
    x, members = shared
    name, size, floor = change
    values = x.values.copy()
    column = values[:, x.names.index(name)]
    column[column > floor] += size
    parts = [
        weight * ensemble.predict(replace(x, values=values)).mean(axis=0) for weight, ensemble in members
    ]
    return np.sum(parts, axis=0)
