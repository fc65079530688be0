"""Telling day from night with whatever a table offers."""

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.table import Table
from fluxml.physics.sun import elevation_sine

# Daylight thresholds, least trusted first.
_RADIATION = {"NETRAD": 0, "PPFD_IN": 20, "SW_IN": 10}


def is_day(table: Table, site: Site) -> np.ndarray:
    """By radiation where it is present, else by the sun's position, else from 6 to 18 o'clock."""
    middle = table.time + pd.Timedelta(seconds=table.step_seconds / 2)
    day = np.asarray((middle.hour >= 6) & (middle.hour < 18))
    if site.latitude is not None and site.longitude is not None and site.utc_offset is not None:
        day = elevation_sine(middle, site.latitude, site.longitude, site.utc_offset) > 0
    for name, threshold in _RADIATION.items():
        if name in table.variables:
            day = np.where(np.isnan(table.values(name)), day, table.values(name) > threshold)
    return day
