"""The target ET0: FAO-56 Penman-Monteith reference evapotranspiration from a station's own columns."""

from functools import reduce

import numpy as np

from fluxml.data.options import Site
from fluxml.data.table import Table, Variable
from fluxml.errors import InputError
from fluxml.physics import fao56
from fluxml.pipeline.step import Step
from fluxml.pipeline.steps._daily import explain_refused, position


class Et0(Step):
    """Only measured values go in, each day from the best instrument that the day has."""

    in_prediction = False

    def apply(self, table: Table, site: Site) -> Table:
        if "RA" not in table.variables:
            raise InputError("The step 'et0' needs the step 'weather'. List that before it under 'prepare'.")
        explain_refused(table, "SW_IN")  # the better instrument must not drop out unseen
        latitude = position(table, site, "latitude")
        elevation = position(table, site, "elevation")
        tmax, tmin, wind = (table.measured_or_nan(name) for name in ("TMAX", "TMIN", "WS"))
        from_sunshine = fao56.solar_radiation(
            table.measured_or_nan("SUNSHINE"), latitude, table.time.day_of_year.to_numpy()
        )
        solar = _first(table.measured_or_nan("SW_IN").clip(0) * fao56.WATT, from_sunshine)
        vapour = _vapour_pressure(table, tmax, tmin)
        net = fao56.net_radiation(tmax, tmin, vapour, solar, table.values("RA"), elevation)
        et0 = fao56.penman_monteith(tmax, tmin, vapour, wind, net, elevation)

        needs = {
            "TMAX": tmax,
            "TMIN": tmin,
            "sunshine or radiation (SUNSHINE or SW_IN)": solar,
            "wind (WS)": wind,
            "humidity (RH, RH_MAX with RH_MIN, or EA)": vapour,
        }
        for series, rows in table.frame.groupby("series", sort=False, observed=True).indices.items():
            if np.isnan(et0[rows]).all():
                absent = [name for name, values in needs.items() if np.isnan(values[rows]).all()]
                what = " and no ".join(absent) if absent else f"day with all of {', '.join(needs)}"
                lack = f"{series} has no {what}"
                if np.isnan(et0).all():
                    explain_refused(table, "TMAX", "TMIN", "SUNSHINE", "WS", "RH", "RH_MAX", "RH_MIN", "EA")
                    raise InputError(
                        f"{table.name}: ET0 cannot be computed to train on, because {lack}. If a column has another "
                        "name, add --set data.columns.VARIABLE=COLUMN. For a station with fewer instruments, train "
                        "at a full station with only these as 'inputs', and use 'fluxml predict'."
                    )
                table = table.with_note(f"{lack}, so it has no ET0 and was neither trained on nor scored.")
        if "ET0" in map(str.upper, table.variables):
            table = table.with_note(
                "The file's own ET0 was not used. To use it, add --set prepare.et0=false."
            )
        return table.with_variable("ET0", et0, Variable(column="by FAO-56 Penman-Monteith", unit="mm d⁻¹"))


def _vapour_pressure(table: Table, tmax: np.ndarray, tmin: np.ndarray) -> np.ndarray:
    """In the standard's order of preference. An EA that was derived from daily means comes last."""
    given = table.measured_or_nan("EA")
    from_humidity = [
        fao56.vapour_from_extremes(
            tmax, tmin, table.measured_or_nan("RH_MAX"), table.measured_or_nan("RH_MIN")
        ),
        fao56.mean_saturation(tmax, tmin) * table.measured_or_nan("RH") / 100,
    ]
    derived = "EA" in table.variables and table.variables["EA"].derived_from
    return _first(*from_humidity, given) if derived else _first(given, *from_humidity)


def _first(*options: np.ndarray) -> np.ndarray:
    """For each day, the first option that has a value."""
    return reduce(lambda best, other: np.where(np.isnan(best), other, best), options)
