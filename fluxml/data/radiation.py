"""Incoming sunlight from whatever a table offers."""

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.physics.sun import elevation_sine

PHOTONS_A_JOULE = 2.1  # µmol of PPFD in a joule of sunlight
NET_SHARE = 0.75  # of sunlight, in the net radiation by day
CLEAR_SKY = 1000  # W m-2, with the sun overhead


def middles(table: Table) -> pd.DatetimeIndex:
    return table.time + pd.Timedelta(seconds=table.step_seconds / 2)


def sun_height(table: Table, site: Site) -> np.ndarray | None:
    """The sine of the sun's elevation, if the site's place is known."""
    offset = site.utc_offset if table.conventions.utc_offset is None else table.conventions.utc_offset
    if site.latitude is None or site.longitude is None or offset is None:
        return None
    return elevation_sine(middles(table), site.latitude, site.longitude, offset)


def sunlight(table: Table, site: Site) -> tuple[np.ndarray, str]:
    """Incoming shortwave radiation in W m-2, and a note if anything stands in for SW_IN."""

    def values(name: str) -> np.ndarray:
        return table.values(name) if name in table.variables else np.full(len(table), np.nan)

    light, photons = values("SW_IN"), values("PPFD_IN")
    borrowed = np.isnan(light) & np.isfinite(photons)
    light = np.where(borrowed, photons / PHOTONS_A_JOULE, light)
    if np.isfinite(light).any():
        note = f"PPFD_IN / {PHOTONS_A_JOULE} stands in for SW_IN in {borrowed.sum():,} steps."
        return light, note if borrowed.any() else ""
    if np.isfinite(values("NETRAD")).any():
        return values("NETRAD").clip(0) / NET_SHARE, "Net radiation stands in for SW_IN, which is absent."
    if (height := sun_height(table, site)) is not None:
        return CLEAR_SKY * height.clip(
            0
        ), "No radiation was measured, so a cloudless sky stands in for SW_IN."
    raise InputError(
        f"{table.name} has no usable radiation (SW_IN, PPFD_IN or NETRAD), so day cannot be told from night. "
        "Name its column with --set data.columns.SW_IN=COLUMN, or give the site's latitude, longitude and UTC offset."
    )
