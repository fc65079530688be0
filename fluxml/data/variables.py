"""Canonical variables: their units, and which columns of a file supply them."""

import re
from collections.abc import Iterable

from fluxml.data.table import Table, Variable
from fluxml.physics.humidity import saturation_pressure

FLUX_UNIT = "µmol m⁻² s⁻¹"
UNITS = {
    **dict.fromkeys(["NEE", "PPFD_IN", "PPFD_OUT", "PPFD_DIF"], FLUX_UNIT),
    **dict.fromkeys(["LE", "H", "G", "NETRAD", "SW_IN", "SW_OUT", "LW_IN", "LW_OUT"], "W m⁻²"),
    **dict.fromkeys(["TA", "TS", "TMAX", "TMIN"], "°C"),
    **dict.fromkeys(["RH", "RH_MAX", "RH_MIN", "SWC"], "%"),
    **dict.fromkeys(["USTAR", "WS"], "m s⁻¹"),
    **dict.fromkeys(["EA", "PA"], "kPa"),
    "VPD": "hPa",
    "CO2": "µmol mol⁻¹",
    "WD": "°",
    "P": "mm",
    "SUNSHINE": "h",
    "latitude": "°",
    "longitude": "°",
    "elevation": "m",
}
_ALIASES = {
    "SW_IN": "Rg",
    "TA": "Tair",
    "TS": "Tsoil",
    "WS": "wind",
    "RH_MAX": "rhmax",
    "RH_MIN": "rhmin",
    "latitude": "lat",
    "longitude": "lon",
    "elevation": "altitude",
}
# FLUXNET qualifiers, best first: measured columns come before filled ones.
_QUALIFIERS = ["", "_PI", "_VUT_REF", "_CUT_REF", r"_\d+_\d+_\d+", r"_\d+", "_F", "_PI_F", r"_F_MDS(_\d+)?"]
_AUXILIARY = re.compile(r"_QC$|_TEST|_F$|_F_|_ERA$|UNC|_METHOD$|_N$", re.IGNORECASE)
# Columns computed from a flux, or from which it is computed.
_FAMILIES = {"NEE": "NEE|FC|SC|GPP|RECO|NEP", "LE": "LE|SLE|ET|FH2O", "H": "H|SH"}


def best_column(stem: str, columns: Iterable[str]) -> str | None:
    names = sorted(columns)
    for qualifier in _QUALIFIERS:
        for name in names:
            if re.fullmatch(f"({stem}|{_ALIASES.get(stem, stem)}){qualifier}", name, re.IGNORECASE):
                return name
    return None


def is_auxiliary(column: str) -> bool:
    return bool(_AUXILIARY.search(column))


def relatives(table: Table, target: str) -> set[str]:
    """The variables that would give the target away: its copies and what is computed from it."""
    stems = _FAMILIES.get(target, re.escape(target))
    pattern = re.compile(rf"({stems})(_.*)?", re.IGNORECASE)
    return {
        name
        for name, variable in table.variables.items()
        if pattern.fullmatch(name) or target in variable.derived_from
    }


def with_humidity(table: Table) -> Table:
    table = _with_vapour_pressure(table)
    if "VPD" in table.variables or not {"TA", "EA"} <= set(table.variables):
        return table
    deficit = 10 * (saturation_pressure(table.values("TA")) - table.values("EA")).clip(0)
    sources = table.variables["EA"].derived_from or ("TA", "EA")
    variable = Variable(column=f"from {' and '.join(sources)}", unit="hPa", derived_from=sources)
    return table.with_variable("VPD", deficit, variable, table.filled.get("EA"))


def _with_vapour_pressure(table: Table) -> Table:
    """Add EA, from temperature and either relative humidity or the deficit, if the file lacks it."""
    moisture = next((name for name in ("RH", "VPD") if name in table.variables), None)
    if "EA" in table.variables or "TA" not in table.variables or moisture is None:
        return table
    saturation, values = saturation_pressure(table.values("TA")), table.values(moisture)
    pressure = saturation * values / 100 if moisture == "RH" else (saturation - values / 10).clip(0)
    marks = [table.filled[name] for name in ("TA", moisture) if name in table.filled]
    variable = Variable(column=f"from TA and {moisture}", unit="kPa", derived_from=("TA", moisture))
    return table.with_variable("EA", pressure, variable, marks[0] | marks[-1] if marks else None)
