"""A tower's record, screened and ready to be filled. All bad input is refused here."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.radiation import sun_height, sunlight
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.variables.non_inputs import relatives
from fluxml.io.variables.vocabulary import FLUXES
from fluxml.physics.runs import STUCK_STEPS, is_stuck, run_lengths
from fluxml.physics.spikes import is_spike
from fluxml.physics.sun import NIGHT_RADIATION, is_light
from fluxml.tower.options import FillOptions
from fluxml.tower.turbulence import Filter, choose_filter

STEP_MINUTES = (10, 15, 20, 30, 60)
MIN_DAYS = 7
MIN_VALUES = 100
MIN_PART_SHARE = 0.02  # of a year's values must be by night, and by day
MIN_COVERAGE = 0.5  # of the gaps, for a driver
HIGH_SUN = 0.2  # the sine of an elevation at which no sky is dark
BRIGHT = 150  # more radiation than the day before a polar night has
POLAR_DAYS = 185
WINDY = 0.6  # a driver's rank correlation with u* by night, above which the filter cuts it off too
FOG = 1.0  # hPa; a VPD this low can truly stay the same
WEATHER = [
    *("SW_IN", "PPFD_IN", "PPFD_DIF", "NETRAD", "LW_IN", "SW_OUT", "PPFD_OUT", "LW_OUT"),
    *("TA", "VPD", "RH", "WS", "WD", "P", "PA", "TS", "SWC", "G"),
]
_RADIATION = ["SW_IN", "PPFD_IN"]
_ALWAYS_CHANGING = ["TA", "USTAR", "WS", "NETRAD", "VPD"]  # never the same for a whole day


@dataclass(frozen=True)
class TowerRecord:
    """`flux` is `measured` without the values that are stuck, that are spikes or that the u* filter removes.

    `weather` is indexed by time, and always has SW_IN, TA and VPD. The learners read its `drivers`, but
    not the nights of those that are `cut_off`: the filter leaves them no calm night to learn from.
    """

    table: Table
    measured: np.ndarray
    flux: np.ndarray
    weather: pd.DataFrame
    drivers: list[str]
    cut_off: list[str]
    filter: Filter
    steps_a_day: int


def prepare_record(source: Table, settings: FillOptions) -> TowerRecord:
    table = _period(source, settings)
    target = settings.target
    steps_a_day = round(86400 / table.step_seconds)
    measured = table.measured(target)
    table = _without_stuck_weather(table, settings.site, steps_a_day)
    stuck = is_stuck(measured)
    if stuck.any():
        table = table.with_note(
            f"{stuck.sum():,} values of {target} were removed as stuck: {STUCK_STEPS} or more in a row were equal."
        )
    unfiltered = np.where(stuck, np.nan, measured)
    _check_count(table, target, unfiltered, "are measured and not stuck")

    light, note = sunlight(table, settings.site)
    table = table.with_note(note) if note else table
    if settings.despike == "auto" and settings.flux.despiked:
        spikes = is_spike(unfiltered, is_light(light), steps_a_day)
        unfiltered = np.where(spikes, np.nan, unfiltered)
        if spikes.any():
            table = table.with_note(
                f"{spikes.sum():,} values of {target} were removed as spikes (--despike none keeps them)."
            )
    names = [*(name for name in WEATHER if name in table.variables), *_extra_drivers(table, settings)]
    weather = pd.DataFrame({name: table.values(name) for name in names}, index=table.time).assign(SW_IN=light)
    weather = weather.reindex(columns=weather.columns.union(["TA", "VPD"], sort=False))
    screen = choose_filter(table, unfiltered, weather, settings)
    flux = screen.applied(screen.thresholds["threshold"])
    _check_count(table, target, flux, "pass the u* filter")
    _check_day_and_night(table, target, flux, light)

    gaps = np.isnan(flux) & np.isfinite(light)
    in_gaps = weather[gaps] if gaps.any() else weather
    present = in_gaps.notna().mean() >= MIN_COVERAGE
    drivers = list(weather.columns[(present & (weather.nunique() > 1)) | (weather.columns == "SW_IN")])
    left_out = [name for name in names if name not in drivers]
    if left_out and settings.method != "mds":
        table = table.with_note(
            f"Not used by the learners, being constant or missing in most gaps: {', '.join(left_out)}."
        )
    filtered = settings.flux.filtered or screen.thresholds["threshold"].notna().any()
    cut_off = _windy(weather[drivers], screen) if filtered else []
    return TowerRecord(table, measured, flux, weather, drivers, cut_off, screen, steps_a_day)


def _windy(drivers: pd.DataFrame, screen: Filter) -> list[str]:
    """The wind speed, and any extra driver that follows u* by night."""
    dark = ~is_light(screen.radiation) & np.isfinite(screen.ustar)
    extra = drivers.drop(columns=WEATHER, errors="ignore")[dark].assign(USTAR=screen.ustar[dark])
    follows = extra.corr("spearman")["USTAR"].abs() > WINDY
    return [name for name in drivers.columns if name == "WS" or follows.get(name, False)]


def check_step(table: Table) -> int:
    """The steps in a day, of a table that holds one tower's fluxes."""
    if len(table.series) > 1:
        raise InputError(
            f"{table.name} holds {len(table.series)} stations. Gaps are filled for one tower at a time: "
            "give a file for each, or add --each."
        )
    if table.step_seconds / 60 not in STEP_MINUTES:
        raise InputError(
            f"{table.name} has a step of {table.step_seconds / 60:g} minutes. Gap-filling needs fluxes at a "
            f"step of {', '.join(map(str, STEP_MINUTES))} minutes."
        )
    return round(86400 / table.step_seconds)


def _period(table: Table, settings: FillOptions) -> Table:
    check_step(table)
    kept = np.ones(len(table), dtype=bool)
    if settings.start:
        kept &= table.time >= pd.Timestamp(settings.start)
    if settings.end:
        kept &= table.time <= pd.Period(settings.end).end_time
    if (days := kept.sum() * table.step_seconds / 86400) < MIN_DAYS:
        raise InputError(
            f"{table.name} runs from {table.time[0]:%Y-%m-%d} to {table.time[-1]:%Y-%m-%d}, which leaves "
            f"{days:.1f} days to fill. Give at least {MIN_DAYS}, or move --start and --end."
        )
    if kept.all():
        return table
    return replace(table.select(kept), notes=tuple(f"In the whole file: {note}" for note in table.notes))


def _without_stuck_weather(table: Table, site: Site, steps_a_day: int) -> Table:
    height = sun_height(table, site)
    for name in [*_RADIATION, *_ALWAYS_CHANGING]:
        if name not in table.variables:
            continue
        values = table.values(name)
        stuck = is_stuck(values, steps_a_day)
        if name in _RADIATION:
            stuck &= _cannot_be_dark(values, height, steps_a_day)
        elif name == "VPD":
            stuck &= values > FOG
        if stuck.any():
            cleared = np.where(stuck, np.nan, values)
            table = table.with_variable(name, cleared, table.variables[name], table.filled.get(name))
            table = table.with_note(
                f"{stuck.sum():,} values of {name} were removed as stuck: they did not change for a day or more."
            )
    return table


def _cannot_be_dark(light: np.ndarray, height: np.ndarray | None, steps_a_day: int) -> np.ndarray:
    """The runs of equal radiation that cannot be a polar night, which begins and ends dimly under a low sun."""
    values = pd.Series(light)
    lit = (values >= 2 * NIGHT_RADIATION) | (values.rolling(2 * steps_a_day, 1, center=True).max() > BRIGHT)
    lit |= run_lengths(values.ffill().to_numpy()) > POLAR_DAYS * steps_a_day
    if height is not None:
        lit |= height > HIGH_SUN
    run = values.ffill().diff().ne(0).cumsum()
    return lit.groupby(run).transform("any").to_numpy()


def _extra_drivers(table: Table, settings: FillOptions) -> list[str]:
    names = [table.find(name) for name in settings.extra_drivers]
    of_instrument = {"USTAR"}.union(*(relatives(table, flux) for flux in FLUXES))
    for name in names:
        if name in of_instrument:
            raise InputError(
                f"{name} cannot be a driver: it comes from the same instrument as the flux, and is missing or "
                "unreliable where the flux is. Remove it from 'extra_drivers'."
            )
    return names


def _check_count(table: Table, target: str, flux: np.ndarray, state: str) -> None:
    if (count := np.isfinite(flux).sum()) < MIN_VALUES:
        raise InputError(
            f"{table.name}: only {count} values of {target} (column {table.variables[table.find(target)].column}) "
            f"{state}, and filling needs {MIN_VALUES}. Values that are already gap-filled do not count. Check "
            "the column, the period and --ustar."
        )


def _check_day_and_night(table: Table, target: str, flux: np.ndarray, light: np.ndarray) -> None:
    """Refuse a year with almost no values by night, or by day: neither can be filled from the other."""
    steps = pd.DataFrame({"night": light < NIGHT_RADIATION, "day": light >= NIGHT_RADIATION})
    for year, own in steps.groupby(table.time.year):
        measured = own[np.isfinite(flux[own.index])]
        if len(measured) < MIN_VALUES:
            continue
        for part in steps:
            if own[part].mean() > 0.25 and measured[part].mean() < MIN_PART_SHARE:
                raise InputError(
                    f"{table.name}: in {year}, only {measured[part].sum()} of {own[part].sum():,} steps by {part} "
                    f"have a usable {target}, too few to fill the rest from. Check the flux and u* columns, lower "
                    "--ustar, or leave the year out with --start or --end."
                )
