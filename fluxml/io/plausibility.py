"""Bringing a column into its variable's unit, unless its values deny the unit."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fluxml.data.table import DAY
from fluxml.data.units import convert, is_convertible, is_same
from fluxml.io.vocabulary import QUANTITIES, Quantity
from fluxml.physics.humidity import saturation_pressure

FEW, MANY = 0.02, 0.25  # shares of odd values: up to the first they are spikes, from the second a wrong unit
_SAMPLE = 10_007


class UnitError(Exception):
    """A column cannot be used as its variable. Only a study that needs the variable is stopped."""


@dataclass(frozen=True)
class Claim:
    """A column's unit, and who says so. A saved model's assumptions are never corrected: nobody would see it."""

    unit: str
    by: Literal["user", "file", "model", "default"]


def in_canonical_unit(
    name: str, values: np.ndarray, claim: Claim, where: str, step_seconds: float, notes: list[str]
) -> tuple[np.ndarray, str]:
    """The converted values, with impossible ones missing, and the unit that they were in."""
    quantity, unit = QUANTITIES[name], claim.unit
    if name == "SUNSHINE" and step_seconds > DAY:
        quantity = replace(quantity, possible=(-1, step_seconds / 3000))
    remedy = _remedy(name, claim)
    if not is_convertible(unit, quantity.unit):
        raise UnitError(
            f"{where} is in '{unit}', which cannot be converted to {name}'s {quantity.unit}. {remedy}"
        )
    present = values[np.isfinite(values)]
    sample = present[:: 1 + len(present) // _SAMPLE]

    def odd(unit: str) -> float:
        return _odd_share(convert(sample, unit, quantity.unit, step_seconds), quantity)

    others = [other for other in (quantity.unit, *quantity.mistaken) if not is_same(other, unit)]
    share = odd(unit) if len(present) and claim.by != "user" else 0
    if share > (0.5 if claim.by == "file" else FEW if others else MANY):
        typical = f"{where} has values from {present.min():g} to {present.max():g}, which {name} cannot be in {unit}."
        better = next((other for other in others if odd(other) <= FEW), None)
        if better is None or share < MANY or claim.by != "default":
            raise UnitError(f"{typical} {remedy}")
        notes.append(f"{typical} They are read as {better}; data.units.{name} overrides that.")
        unit = better
    values = convert(values, unit, quantity.unit, step_seconds)
    impossible = (values < quantity.possible[0]) | (values > quantity.possible[1])
    if impossible.any():
        notes.append(
            f"{where} has {impossible.sum():,} values outside {quantity.possible[0]:g} to "
            f"{quantity.possible[1]:g} {quantity.unit}. They count as missing."
        )
        values = np.where(impossible, np.nan, values)
    return values, unit


def _remedy(name: str, claim: Claim) -> str:
    if claim.by == "model":
        return f"State the unit in the header, as in '{name} ({QUANTITIES[name].unit})'."
    return (
        f"State its unit with --set data.units.{name}=UNIT or, if it is something else, name it with "
        "--set data.columns.NAME=COLUMN."
    )


def _odd_share(values: np.ndarray, quantity: Quantity) -> float:
    if quantity.floor and values.max() > 0 and (values > quantity.floor).mean() <= FEW:
        return 1
    low, high = quantity.possible
    if quantity.usual:
        low, high = max(low, -quantity.usual), quantity.usual
    odd = values[(values < low) | (values > high)]
    # One value, however often it comes, is a spike or a logger's code.
    return 0 if 0 < len(odd) < len(values) and odd.min() == odd.max() else len(odd) / len(values)


def deficit_is_in_kilopascals(deficit: np.ndarray, air: np.ndarray, humidity: np.ndarray | None) -> bool:
    """Read as hPa, such a deficit would keep the air above 89 % humidity at all times."""
    dryness = deficit / (10 * saturation_pressure(air))
    dryness = dryness[np.isfinite(dryness) & (True if humidity is None else humidity < 75)]
    enough = len(dryness) >= (1000 if humidity is None else 3)
    return bool(enough and dryness.max() > 0.02 and (dryness > 0.11).mean() <= FEW / 2)
