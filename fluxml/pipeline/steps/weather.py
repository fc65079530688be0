"""Daily weather in the form that FAO-56 takes: checked, with wind at 2 m and extraterrestrial radiation."""

import numpy as np
from pydantic import Field

from fluxml.data.options import Site
from fluxml.data.table import DAY, Table, Variable
from fluxml.errors import InputError
from fluxml.physics import fao56
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps._daily import position, screened

LOWEST = 0.5  # m
HIGHEST = 100  # m


class Weather(Step):
    """Adds RA. Where SUNSHINE or RH is missing, another instrument for the same quantity stands in."""

    wind_height: float = Field(2, ge=LOWEST, le=HIGHEST)  # m; a column of this name comes first

    def apply(self, table: Table, site: Site) -> Table:
        if table.step_seconds != DAY:
            raise InputError(
                f"{table.name} has a row every {table.step_seconds:g} s, and FAO-56's daily method needs one a "
                "day. Give a file of daily values: TMAX, TMIN, sunshine or radiation, wind and humidity."
            )
        latitude = position(table, site, "latitude")
        day = table.time.day_of_year.to_numpy()
        table = self._at_two_metres(screened(table, latitude))
        top = Variable(
            column="from latitude and date", unit="MJ m⁻² d⁻¹", derived_from=_among(table, "latitude")
        )
        table = table.with_variable("RA", fao56.extraterrestrial_radiation(latitude, day), top)

        sunshine = fao56.sunshine_hours(table.measured_or_nan("SW_IN") * fao56.WATT, latitude, day)
        table = _stand_in(table, "SUNSHINE", "h", sunshine, "SW_IN")
        tmax, tmin, rh_max, rh_min = (
            table.measured_or_nan(name) for name in ("TMAX", "TMIN", "RH_MAX", "RH_MIN")
        )
        per_cent = 100 / fao56.mean_saturation(tmax, tmin)
        extremes = fao56.vapour_from_extremes(tmax, tmin, rh_max, rh_min)
        table = _stand_in(table, "RH", "%", per_cent * table.measured_or_nan("EA"), "EA")
        return _stand_in(table, "RH", "%", per_cent * extremes, "RH_MAX", "RH_MIN")

    def _at_two_metres(self, table: Table) -> Table:
        height = table.attribute("wind_height", self.wind_height)
        if "WS" not in table.variables:
            return table
        if not LOWEST <= height.min() <= height.max() <= HIGHEST:
            raise InputError(
                f"{table.name}: the column wind_height must be in metres, from {LOWEST} to {HIGHEST}."
            )
        if (height == 2).all():
            return table.with_note(
                "Wind is taken as measured at 2 m. If it is not, set prepare.weather.wind_height."
            )
        wind = fao56.wind_at_two_metres(table.values("WS"), height)
        heights = " and ".join(f"{each:g}" for each in np.unique(height))
        table = table.with_variable("WS", wind, table.variables["WS"], table.filled.get("WS"))
        return table.with_note(f"Wind was converted from {heights} m to 2 m.")


def _among(table: Table, *names: str) -> tuple[str, ...]:
    return tuple(name for name in names if name in table.variables)


def _stand_in(table: Table, name: str, unit: str, values: np.ndarray, *sources: str) -> Table:
    """Use `values`, marked as not measured, where `name` is missing."""
    own = table.values_or_nan(name)
    used = np.isnan(own) & np.isfinite(values)
    if not used.any():
        return table
    origin = " and ".join(sources)
    variable = table.variables.get(name, Variable(column=f"from {origin}", unit=unit))
    variable = variable.model_copy(update={"derived_from": (*variable.derived_from, *sources)})
    table = table.with_variable(
        name, np.where(used, values, own), variable, used | table.filled.get(name, False)
    )
    return table.with_note(f"As an input, {name} was computed from {origin} on {used.sum():,} days.")
