"""How the chosen model's estimates change with each input, on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.splits import Role
from fluxml.data.windows import Windows
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.pipeline.ensemble import Ensemble

MOST_ROWS = 2400
NUDGE = 0.25  # standard deviations: wide enough to cross several of a tree's steps


@dataclass(frozen=True)
class Slopes:
    """`rows` are the target rows of the first target. The others have a column for each input, in the user's units."""

    rows: pd.DataFrame
    inputs: pd.DataFrame
    slopes: pd.DataFrame


def input_slopes(results: Results, executor: Executor) -> Slopes:
    """An input is raised at all times, its past included, so a slope is the answer to a lasting change."""
    setup, members = results.setup, results.scored[results.best].fit.members
    rows = setup.target_rows.iloc[:: len(setup.task.targets)].reset_index(drop=True)
    held_out = np.flatnonzero((rows["role"] >= Role.VALIDATION) & rows["whole"])
    kept = np.sort(np.random.default_rng(setup.study.seed).permutation(held_out)[:MOST_ROWS])
    x, rows = setup.problem.x[kept], rows.iloc[kept].reset_index(drop=True)
    inputs = pd.DataFrame(x.values[kept, : len(x.names)], columns=x.names)
    used = [name for name in x.names if any(name in member.inputs for _, member in members)]
    nudges = NUDGE * inputs[used].std()[lambda spread: spread > 0]
    done = dict(executor.map(_nudged, (x, members), [(x.names[0], 0.0), *nudges.items()]))
    plain, *raised = (done[number][:: len(setup.task.targets)] * rows["stride"] for number in sorted(done))
    slopes = pd.DataFrame(
        {name: (each - plain) / nudges[name] for name, each in zip(nudges.index, raised, strict=True)}
    )
    return Slopes(rows, inputs[slopes.columns], slopes)


def _nudged(shared: tuple[Windows, list[tuple[float, Ensemble]]], change: tuple[str, float]) -> np.ndarray:
    (x, members), (name, size) = shared, change
    values = x.values.copy()
    values[:, x.names.index(name)] += size
    return np.sum(
        [weight * member.predict(replace(x, values=values)).mean(axis=0) for weight, member in members],
        axis=0,
    )
