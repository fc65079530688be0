"""Turning a table with a column for each station into one series for each."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from fluxml.data.options import Names, Site
from fluxml.data.table import Table, Variable
from fluxml.pipeline.step import Step


class Wide(Step):
    """Columns such as `Bonn_flow` or `flow Bonn` name a station and one of `variables`.

    If no column names a variable, each is taken for a station's values of the first of them. A table
    that already has several series, or plain variables, is left as it is.
    """

    variables: Names = ["flow", "level", "rain", "discharge", "stage", "precipitation"]

    def _split(self, column: str) -> tuple[str, str] | None:
        for variable in self.variables:
            word = re.escape(variable)
            if match := re.fullmatch(rf"{word}[\W_]+(.+)|(.+?)[\W_]+{word}", column, re.IGNORECASE):
                return match[1] or match[2], variable
        return None

    def apply(self, table: Table, site: Site) -> Table:
        names = [name for name, variable in table.variables.items() if not variable.auxiliary]
        plain = any(name.casefold() in map(str.casefold, self.variables) for name in names)
        found = {name: parts for name in names if (parts := self._split(table.variables[name].column))}
        if not found and all(
            table.variables[name].column == name and not table.variables[name].unit for name in names
        ):
            found = {name: (name, self.variables[0]) for name in names}
        stations = list(dict.fromkeys(station for station, _ in found.values()))
        if len(table.series) > 1 or plain or len(stations) < 2:
            return table

        columns = {}
        variables = {}
        for variable in dict.fromkeys(variable for _, variable in found.values()):
            sources = {station: name for name, (station, each) in found.items() if each == variable}
            gap = np.full(len(table), np.nan)
            columns[variable] = np.concatenate(
                [table.measured(sources[s]) if s in sources else gap for s in stations]
            )
            unit = table.variables[next(iter(sources.values()))].unit
            variables[variable] = Variable(
                column="one for each station", unit=unit, derived_from=tuple(sources.values())
            )
        index = {"time": np.tile(table.time, len(stations)), "series": np.repeat(stations, len(table))}
        long = replace(
            table,
            frame=pd.DataFrame(index | columns),
            variables=variables,
            filled={},
            rows=np.tile(table.rows, len(stations)),
        )
        return long.with_note(
            f"The columns were read as {', '.join(variables)} at the stations {', '.join(stations)}."
        )
