"""What files say of their stations: the place, and the height of the anemometer."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fluxml.data.names import key
from fluxml.data.table import Table, Variable
from fluxml.io.parsed_table import ParsedTable
from fluxml.io.text.numbers import MISSING_CODES
from fluxml.io.variables.extract import ColumnData

_FACTS = ["latitude", "longitude", "elevation", "area"]


def with_places(table: Table, parsed_tables: Sequence[ParsedTable], wind: Sequence[ColumnData]) -> Table:
    places: dict[str, dict[str, str]] = {}
    for parsed in parsed_tables:
        places |= {each["site"]: each for each in parsed.raw.places if each["site"] in table.series}
        if parsed.raw.facts.keys() & _FACTS and parsed.series_count == 1:
            name = table.frame["series"].iloc[parsed.at[0]]
            places[name] = places.get(name, {}) | parsed.raw.facts
    if places:
        sites = pd.DataFrame.from_dict(places, "index").filter(_FACTS).apply(pd.to_numeric, errors="coerce")
        table = replace(table, sites=sites.mask(sites.isin(MISSING_CODES)).astype(float))
    heights = np.full(len(table), np.nan)
    for piece in wind:
        named = re.search(r"(\d+)_?m(?![a-z])", key(piece.column))
        heights[piece.parsed.at] = float(named[1]) if named else piece.parsed.raw.format.wind_height or np.nan
    if "wind_height" in table.variables or np.isnan(heights).all():
        return table
    return table.with_variable(
        "wind_height", heights, Variable(column="wind_height", unit="m", derived_from=("WS",), auxiliary=True)
    )
