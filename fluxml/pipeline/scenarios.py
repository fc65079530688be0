"""Scenarios of the inputs that a forecast knows ahead, as the members of an ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fluxml.analysis.distributions import mixture
from fluxml.analysis.intervals import BOUNDS
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.target_rows import FLAGS
from fluxml.pipeline.task import labelled

KEYS = ["series", "time"]


def with_scenario(table: Table, scenario: Table, names: list[str], origin: pd.Timestamp) -> Table:
    """The table's measured values, and after `origin` those that the scenario has of the variables `names`."""
    given = [name for name in names if name in scenario.variables]
    ahead = scenario.frame[[*KEYS, *given]][scenario.time > origin]
    if len(table.series) == 1 and not scenario.named:
        ahead = ahead.assign(series=table.series[0])
    ahead = ahead[ahead["series"].isin(table.series)].set_index(KEYS).dropna(how="all")
    if ahead.empty:
        raise InputError(
            f"The scenario {scenario.name} has no value of {', '.join(names)} after {origin} for a series of "
            f"{table.name}. Give it those rows, with the same names of stations and columns."
        )
    measured = table.frame.assign(**{name: table.measured(name) for name in table.filled}).set_index(KEYS)
    frame = ahead.combine_first(measured).sort_index().loc[table.series].reset_index()
    return replace(table, frame=frame, filled={}, rows=np.arange(len(frame)))


def combined(members: Sequence[tuple[pd.DataFrame, np.ndarray]]) -> tuple[pd.DataFrame, np.ndarray]:
    """From each member's rows and draws: their mean prediction with the gravest flag, and their mixture."""
    all_rows = [rows for rows, _ in members]
    predicted = np.mean([rows["predicted"] for rows in all_rows], axis=0)
    # `FLAGS` has `complete` first and then the gravest. Turned by one place, the lowest code is the gravest.
    gravest = np.min([(rows["flag"].cat.codes - 1) % len(FLAGS) for rows in all_rows], axis=0)
    flag = labelled((gravest + 1) % len(FLAGS), FLAGS)

    # The interval always holds the prediction.
    draws = mixture([draws for _, draws in members])
    lower, upper = BOUNDS
    draws[:, : lower + 1] = draws[:, : lower + 1].clip(max=predicted[:, None])
    draws[:, upper:] = draws[:, upper:].clip(min=predicted[:, None])
    return all_rows[0].assign(predicted=predicted, flag=flag), draws
