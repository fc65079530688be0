"""Incoming sunlight, and day and night, from whatever a table offers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.physics.sun import elevation_sine, is_light

PHOTONS_A_JOULE = 2.1  # µmol of PPFD in a joule of sunlight
NET_SHARE = 0.75  # of sunlight, in the net radiation by day
CLEAR_SKY = 1000  # W m-2, with the sun overhead


def middles(table: Table) -> pd.DatetimeIndex:
    return table.time + pd.Timedelta(seconds=table.step_seconds / 2)


def sun_height(table: Table, site: Site) -> np.ndarray | None:
    """The sine of the sun's elevation: NaN for a series whose place is not known, and None if none's is."""
    clock = site.utc_offset if table.conventions.utc_offset is None else table.conventions.utc_offset
    place = [table.attribute(name, getattr(site, name)) for name in ("latitude", "longitude")]
    place.append(table.attribute("utc_offset", clock))
    return elevation_sine(middles(table), *place) if np.isfinite(place).all(axis=0).any() else None


def sunlight(table: Table, site: Site) -> tuple[np.ndarray, str]:
    """Incoming shortwave radiation in W m-2, and a note if anything stands in for SW_IN."""
    for light, note in _sources(table, site):
        if np.isfinite(light).any():
            return light, note
    raise InputError(
        f"{table.name} has no usable radiation (SW_IN, PPFD_IN or NETRAD), so day cannot be told from night. "
        "Name its column with --set data.columns.SW_IN=COLUMN, or give the site's latitude, longitude and UTC offset."
    )


def is_day(table: Table, site: Site) -> np.ndarray:
    """Each row by the best source of sunlight that it has, or else from 6 to 18 o'clock."""
    light = np.full(len(table), np.nan)
    for source, _ in _sources(table, site):
        light = np.where(np.isnan(light), source, light)
        if np.isfinite(light).all():
            return is_light(light)
    hour = middles(table).hour
    return np.where(np.isnan(light), (hour >= 6) & (hour < 18), is_light(light))


def _sources(table: Table, site: Site) -> Iterator[tuple[np.ndarray, str]]:
    """Best first."""
    light = table.values_or_nan("SW_IN")
    photons = table.values_or_nan("PPFD_IN")
    borrowed = np.isnan(light) & np.isfinite(photons)
    note = f"PPFD_IN / {PHOTONS_A_JOULE} stands in for SW_IN in {borrowed.sum():,} steps."
    yield np.where(borrowed, photons / PHOTONS_A_JOULE, light), note if borrowed.any() else ""
    yield (
        table.values_or_nan("NETRAD").clip(0) / NET_SHARE,
        "Net radiation stands in for SW_IN, which is absent.",
    )
    if (height := sun_height(table, site)) is not None:
        yield CLEAR_SKY * height.clip(0), "No radiation was measured, so a cloudless sky stands in for SW_IN."
