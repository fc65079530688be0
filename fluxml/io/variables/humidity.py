"""The measures of humidity that a file lacks, from those that it has."""

from collections.abc import Mapping

import numpy as np

from fluxml.data.table import Table, Variable
from fluxml.physics.humidity import saturation_pressure

_SOURCES = {"EA": ("RH", "VPD"), "VPD": ("RH", "EA")}
_UNITS = {"EA": "kPa", "VPD": "hPa"}


def with_humidity(table: Table, earlier: Mapping[str, Variable]) -> Table:
    """Add EA and VPD where they are absent or empty; from the same sources as `earlier`, if possible."""
    own = [name for name in ("RH", "VPD", "EA") if name in table.variables]
    usable = [name for name in own if np.isfinite(table.values(name)).any()]
    if "TA" not in table.variables:
        return table
    for name, sources in _SOURCES.items():
        before = earlier[name].derived_from[1:] if name in earlier else ()
        if name in own and (name in usable or (name in earlier and not before)):
            continue
        offered = [source for source in before if source in own]
        offered += [source for source in sources if source in usable]
        if name not in own:
            offered += [source for source in sources if source in own]
        if offered and name not in table.refused:
            table = _derive(table, name, offered[0])
    return table


def _derive(table: Table, name: str, source: str) -> Table:
    saturation = saturation_pressure(table.values("TA"))
    values = table.values(source)
    vapour = {"RH": saturation * values / 100, "VPD": saturation - values / 10, "EA": values}[source].clip(0)
    derived = vapour if name == "EA" else 10 * (saturation - vapour).clip(0)
    marks = [table.filled[origin] for origin in ("TA", source) if origin in table.filled]
    variable = Variable(column=f"from TA and {source}", unit=_UNITS[name], derived_from=("TA", source))
    return table.with_variable(name, derived, variable, np.logical_or.reduce(marks) if marks else None)
