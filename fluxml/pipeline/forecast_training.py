"""What the training rows settle for any forecast: its inputs, its stations' places and its horizon."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from fluxml.data.network import place_stations
from fluxml.data.splits import Role, Split
from fluxml.data.table import YEAR, Table
from fluxml.errors import InputError
from fluxml.pipeline.inputs import forecasting_inputs
from fluxml.pipeline.options import TaskOptions
from fluxml.pipeline.panel import kinds_of, period_frame
from fluxml.pipeline.rivers import arrivals_of, described, suggested
from fluxml.pipeline.screening import Screen
from fluxml.pipeline.sites import Attributes
from fluxml.pipeline.task import Cycle, seen_cycles

SEASON_SECONDS = 3 * YEAR  # with fewer years, a network takes one year's flood for the season


@dataclass(frozen=True)
class ForecastTraining:
    """`values` has the training rows of each target and input, as time × series. `roles` is by the table's rows."""

    options: TaskOptions
    table: Table
    roles: np.ndarray
    targets: list[str]
    inputs: list[str]
    future_inputs: list[str]
    input_sets: dict[str, list[str]]
    values: dict[str, pd.DataFrame]
    places: dict[str, tuple[int, int]] | None
    horizon: int
    suggested_history: int
    notes: list[str]
    findings: dict[str, pd.DataFrame]

    @classmethod
    def of(cls, options: TaskOptions, table: Table, targets: list[str], split: Split) -> Self:
        if options.history == 1:
            raise InputError("A forecast works from changes, so 'history' must be at least 2.")
        roles = split.of(table)
        train = roles == Role.TRAIN
        input_sets, notes, future_inputs = forecasting_inputs(options, table, targets, train)
        inputs = list(dict.fromkeys(name for names in input_sets.values() for name in names))
        values = {name: period_frame(table, name, train) for name in [*targets, *inputs]}
        first_target = values[targets[0]]

        places = travel_steps = None
        findings = {}
        if options.is_network and len(table.series) > 1:
            arrivals = arrivals_of(table, targets[0], first_target, options.layout)
            flows_into = options.layout
            if flows_into is None:
                flows_into = arrivals["into"].dropna().to_dict()
                notes.append(f"With no 'layout', the lags give this one: {described(flows_into)}.")
            places = place_stations(list(arrivals.index), flows_into)
            travel_steps = arrivals["steps"].max()
            findings["arrivals"] = arrivals
        horizon, history = suggested(travel_steps, len(first_target), table.step_seconds)
        return cls(
            options=options,
            table=table,
            roles=roles,
            targets=targets,
            inputs=inputs,
            future_inputs=[name for name in future_inputs if name in inputs],
            input_sets=input_sets,
            values=values,
            places=places,
            horizon=options.horizon or horizon,
            suggested_history=history,
            notes=notes,
            findings=findings,
        )

    def common_fields(self) -> dict[str, Any]:
        """The fields that all forecasting tasks fix in the same way."""
        kind_part, kinds = self.kinds()
        plain = self.places or self.options.pooling == "plain"
        return {
            "targets": self.targets,
            "inputs": self.inputs,
            "cycles": self._cycles(),
            "horizon": self.horizon,
            "future_inputs": self.future_inputs,
            "places": self.places,
            "kind_part": kind_part,
            "kinds": kinds,
            "attributes": Attributes() if plain else Attributes.fit(self.table.sites),
            "fitted_until": self.table.time[self._learned].max(),
        }

    def kinds(self) -> tuple[int, list[str]]:
        """As `kinds_of`. The stations of a network have no kinds."""
        return (0, []) if self.places else kinds_of(self.table.series)

    def screen(self, name: str) -> Screen:
        """What a variable did in the training and validation periods."""
        values = period_frame(self.table, name, self._learned)
        latest = values.index >= self.table.time[self.roles == Role.VALIDATION].min()
        return Screen.fit(values, latest, self.options.is_signed(name))

    @property
    def _learned(self) -> np.ndarray:
        return (self.roles == Role.TRAIN) | (self.roles == Role.VALIDATION)

    def _cycles(self) -> list[Cycle]:
        if not self.options.calendar:
            return []
        seconds = len(self.values[self.targets[0]]) * self.table.step_seconds
        cycles = seen_cycles(self.table, self.roles == Role.TRAIN)
        return [cycle for cycle in cycles if cycle != "year" or seconds >= SEASON_SECONDS]
