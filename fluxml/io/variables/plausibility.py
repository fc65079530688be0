"""A column's unit: the one that is claimed unless its values deny it, or else the only one that they allow."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fluxml.data.table import DAY
from fluxml.data.units import convert, is_convertible, is_same
from fluxml.io.variables.doubts import A_YEAR, Sample, other_readings
from fluxml.io.variables.vocabulary import QUANTITIES, Quantity
from fluxml.physics.humidity import saturation_pressure

FEW = 0.02  # up to this share, impossible values are spikes
MANY = 0.25  # from this share on, they show a wrong unit
_SAMPLE = 10_007
_WETTEST_DAY = 2000  # mm


class UnitError(Exception):
    """A column cannot be used as its variable. Only a study that needs the variable is stopped."""


@dataclass(frozen=True)
class Claim:
    """A column's unit, and who says so. A saved model's unit is never corrected, as nobody reads its notes."""

    unit: str
    by: Literal["user", "file", "model", "format", "nobody"]


def sample_of(values: np.ndarray, series: int, step_seconds: float) -> Sample:
    present = values[np.isfinite(values)]
    return Sample(present[:: 1 + len(present) // _SAMPLE], len(present) / series, step_seconds)


def settled_unit(name: str, sample: Sample, claim: Claim, where: str, foreign: str = "") -> str:
    """`foreign` names a column beside it that is in degrees Fahrenheit or in tenths."""
    quantity = _quantity(name, sample.step)
    unit = claim.unit
    remedy = _remedy(name, claim)
    if not is_convertible(unit, quantity.unit):
        raise UnitError(
            f"{where} is in '{unit}', which cannot be converted to {name}'s {quantity.unit}. {remedy}"
        )
    if claim.by == "user" or not len(sample.values):
        return unit

    def odd(unit: str) -> float:
        return _odd_share(convert(sample.values, unit, quantity.unit, sample.step), quantity)

    found = f"{where} has values from {sample.values.min():g} to {sample.values.max():g}"
    others = [other for other in (quantity.unit, *quantity.mistaken) if not is_same(other, unit)]
    tolerated = FEW if others else MANY
    if claim.by == "file":
        tolerated = 0.5
    share = odd(unit)
    if share > tolerated:
        allowed = [other for other in others if odd(other) <= FEW and _is_likely(other, sample)]
        if len(allowed) != 1 or share < MANY or claim.by in ("file", "model"):
            raise UnitError(f"{found}, which {name} cannot be in {unit}. {remedy}")
        return allowed[0]
    if claim.by == "nobody":
        if rivals := other_readings(name, sample):
            raise UnitError(f"{found}, and states no unit: {', '.join([unit, *rivals])} would fit. {remedy}")
        if foreign and quantity.regional:
            raise UnitError(
                f"{where} states no unit, and '{foreign}' beside it is not in plain metric ones. {remedy}"
            )
    return unit


def in_canonical_unit(
    name: str, values: np.ndarray, unit: str, lengths: float | np.ndarray, where: str, notes: list[str]
) -> np.ndarray:
    """The converted values, with impossible ones missing. `lengths` are the rows' intervals in seconds."""
    quantity = _quantity(name, float(np.max(lengths)))
    values = convert(values, unit, quantity.unit, lengths)
    low, high = quantity.possible
    impossible = (values < low) | (values > high)
    if impossible.any():
        notes.append(
            f"{where} has {impossible.sum():,} values outside {low:g} to "
            f"{high:g} {quantity.unit}. They count as missing."
        )
        values = np.where(impossible, np.nan, values)
    return values


def _quantity(name: str, step_seconds: float) -> Quantity:
    if name == "SUNSHINE" and step_seconds > DAY:
        return replace(QUANTITIES[name], possible=(-1, step_seconds / 3000))
    if name == "P" and step_seconds <= DAY:
        return replace(QUANTITIES[name], possible=(-1, _WETTEST_DAY))
    return QUANTITIES[name]


def _is_likely(unit: str, sample: Sample) -> bool:
    """Tenths are mostly whole numbers. Fractions near 280 are kelvin, and those that stay under 135 all year °F."""
    if unit != "0.1 degC" or sample.in_steps_of(1):
        return True
    return not 200 < np.median(sample.values) < 330 and (sample.days < A_YEAR or sample.size > 135)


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
        low = max(low, -quantity.usual)
        high = quantity.usual
    odd = values[(values < low) | (values > high)]
    # One value, however often it comes, is a spike or a logger's code.
    return 0 if 0 < len(odd) < len(values) and odd.min() == odd.max() else len(odd) / len(values)


def deficit_is_in_kilopascals(deficit: np.ndarray, air: np.ndarray, humidity: np.ndarray | None) -> bool:
    """Read as hPa, such a deficit would keep the air above 89 % humidity at all times."""
    dryness = deficit / (10 * saturation_pressure(air))
    dryness = dryness[np.isfinite(dryness) & (True if humidity is None else humidity < 75)]
    enough = len(dryness) >= (1000 if humidity is None else 3)
    return bool(enough and dryness.max() > 0.02 and (dryness > 0.11).mean() <= FEW / 2)
