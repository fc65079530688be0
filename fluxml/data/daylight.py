"""Telling day from night with whatever a table offers."""

import numpy as np

from fluxml.data.options import Site
from fluxml.data.radiation import middles, sun_height
from fluxml.data.table import Table

# Daylight thresholds, least trusted first.
_RADIATION = {"NETRAD": 0, "PPFD_IN": 20, "SW_IN": 10}


def is_day(table: Table, site: Site) -> np.ndarray:
    """By radiation where it is present, else by the sun's position, else from 6 to 18 o'clock."""
    height, hour = sun_height(table, site), middles(table).hour
    day = np.asarray((hour >= 6) & (hour < 18)) if height is None else height > 0
    for name, threshold in _RADIATION.items():
        if name in table.variables:
            day = np.where(np.isnan(table.values(name)), day, table.values(name) > threshold)
    return day
