"""What the steps on daily weather share: the station's position, and checks that catch wrong units."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.variables.vocabulary import QUANTITIES
from fluxml.physics import fao56
from fluxml.physics.humidity import saturation_pressure

TOLERATED = 0.02  # up to this share of a station's values, impossible ones are faults and not a wrong unit
MONTH = 30  # fewer days than this cannot show that all values are too small or too large
CAUSES = {
    **dict.fromkeys(["TMAX", "TMIN"], "Is it in kelvin, °F or tenths of a degree?"),
    **dict.fromkeys(["RH", "RH_MAX", "RH_MIN"], "Is it in tenths of a per cent?"),
    "WS": "Is it in km/h, km a day or tenths of m/s?",
}
UNITS = {"latitude": "degrees north", "elevation": "metres"}


def explain_refused(table: Table, *names: str) -> None:
    """If the reader refused one of these columns, raise its reason."""
    for name in names:
        if name in table.refused:
            table.find(name)


def position(table: Table, site: Site, name: str) -> np.ndarray:
    values = table.attribute(name, getattr(site, name))
    low, high = QUANTITIES[name].possible
    if (wrong := ~((values >= low) & (values <= high))).any():
        explain_refused(table, name)
        value = values[wrong][0]
        series = table.frame["series"][wrong].iloc[0]
        raise InputError(
            f"{table.name}: the {name} of {series} is {'not known' if np.isnan(value) else f'{value:g}'}. Give it in "
            f"{UNITS[name]} in a column called '{name}', in data.sites, or with --set site.{name}=NUMBER."
        )
    return values


def screened(table: Table, latitude: np.ndarray) -> Table:
    """Refuse a station whose values suggest a wrong unit, and blank single impossible values."""
    series = table.frame["series"].to_numpy()
    for name, wrong, fault, cause in _impossible(table, latitude):
        if not wrong.any():
            continue
        values = table.values(name)
        share = pd.Series(wrong[np.isfinite(values)]).groupby(series[np.isfinite(values)]).mean()
        if share.max() > TOLERATED:
            row = np.flatnonzero(wrong & (series == share.idxmax()))[0]
            where = f"on {share.max():.0%} of the days at {series[row]}, first on {table.time[row]:%Y-%m-%d}"
            raise _refusal(table, name, f"{fault} {where} ({values[row]:g})", cause)
        table = table.with_variable(
            name, np.where(wrong, np.nan, values), table.variables[name], table.filled.get(name)
        ).with_note(f"{name} is {fault} on {wrong.sum():,} days, which count as missing.")
    for name, values, low, high, fault, cause in _unlikely(table, latitude):
        groups = pd.Series(values).groupby(series)
        usual = groups.median()[groups.count() >= MONTH]
        unlikely = usual.index[~usual.between(low, high)]
        if len(unlikely):
            raise _refusal(table, name, f"{fault} on most days at {unlikely[0]}", cause)
    return table


def _refusal(table: Table, name: str, fault: str, cause: str) -> InputError:
    variable = table.variables[name]
    return InputError(
        f"{table.name}: {name} (column {variable.column}) is {fault}. {cause} Correct the file, or state the "
        f"column's unit with --set data.units.{name}=UNIT."
    )


def _impossible(table: Table, latitude: np.ndarray) -> Iterator[tuple[str, np.ndarray, str, str]]:
    """A variable, the days on which it cannot be right, what is wrong with it, and the likely cause."""
    day = table.time.day_of_year.to_numpy()
    tmax = table.measured_or_nan("TMAX")
    tmin = table.measured_or_nan("TMIN")
    lit = fao56.daylight_hours(latitude, day)
    top = fao56.extraterrestrial_radiation(latitude, day) / fao56.WATT
    for name, cause in CAUSES.items():
        low, high = QUANTITIES[name].daily
        fault = f"outside {low:g} to {high:g} {QUANTITIES[name].unit}".replace("-", "−")
        yield name, (table.measured_or_nan(name) < low) | (table.measured_or_nan(name) > high), fault, cause
    sunshine = table.measured_or_nan("SUNSHINE")
    wrong = (sunshine < 0) | (sunshine > lit + 1)
    yield (
        "SUNSHINE",
        wrong,
        "negative or longer than the day",
        "Is it in minutes or tenths, or the latitude wrong?",
    )

    # Twilight reaches the ground when the sun stays down, and a pyranometer reads below zero in the dark.
    light = table.measured_or_nan("SW_IN")
    wrong = (light < -10) | (light > top + 25)
    yield (
        "SW_IN",
        wrong,
        "negative or more than the sun sends",
        "Is it in J/cm² a day, or the latitude wrong?",
    )

    yield "TMIN", tmin > tmax, "above TMAX", "Are the two columns swapped?"
    wrong = table.measured_or_nan("RH_MIN") > table.measured_or_nan("RH_MAX")
    yield "RH_MIN", wrong, "above RH_MAX", "Are the two columns swapped?"

    vapour = table.measured_or_nan("EA")
    wrong = (vapour < 0) | (vapour > 1.2 * saturation_pressure(tmax))
    yield "EA", wrong, "negative or above saturation", "Is it in hPa?"


def _unlikely(table: Table, latitude: np.ndarray) -> Iterator[tuple[str, np.ndarray, float, float, str, str]]:
    """A variable, a measure of it, the range of that measure's median, the fault and the likely cause."""
    top = fao56.extraterrestrial_radiation(latitude, table.time.day_of_year.to_numpy())
    clearness = table.measured_or_nan("SW_IN") * fao56.WATT / np.where(top > 2, top, np.nan)
    yield (
        "SW_IN",
        clearness,
        0.07,
        np.inf,
        "under 7 % of what the sun sends",
        "Is it in MJ/m² a day, not W/m²?",
    )
    for name in ("RH", "RH_MAX", "RH_MIN"):
        yield name, table.measured_or_nan(name), 1.05, np.inf, "about 1 % or less", "Is it a fraction?"
    yield "WS", table.measured_or_nan("WS"), 0, 12, "above 12 m s⁻¹", "Is it in km/h, knots or tenths of m/s?"
