"""A record's NEE split into GPP and respiration, from its nights and from its days."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.radiation import sun_height
from fluxml.physics.daytime import daytime_partition
from fluxml.physics.mds import scatter
from fluxml.physics.partitioning import MAX_REACH_DAYS, respiration
from fluxml.physics.sun import NIGHT_RADIATION
from fluxml.tower.record import TowerRecord
from fluxml.tower.weather import complete_drivers

TWILIGHT_HOURS = 1
# Each part, and the other method's estimate of it.
PARTS = {"GPP": "GPP_DT", "RECO": "RECO_DT", "GPP_DT": "GPP", "RECO_DT": "RECO"}


@dataclass(frozen=True)
class Partition:
    """`weather` has rows of radiation, temperature and VPD without gaps. Only `usable` rows are fitted."""

    weather: np.ndarray
    usable: np.ndarray
    night: np.ndarray
    noise: np.ndarray
    steps_a_day: int
    has_place: bool

    @classmethod
    def of(cls, record: TowerRecord, site: Site) -> Self:
        weather = record.weather
        height = sun_height(record.table, site)
        steps_a_day = record.steps_a_day
        complete, _ = complete_drivers(weather[["SW_IN", "TA"]], steps_a_day)
        complete_deficit, _ = complete_drivers(weather[["VPD"]], steps_a_day)
        complete["VPD"] = complete_deficit["VPD"]
        if height is None:
            span = 2 * TWILIGHT_HOURS * steps_a_day // 24 + 1
            sun_down = complete["SW_IN"].rolling(span, 1, center=True).max() <= NIGHT_RADIATION
        else:
            sun_down = height <= 0
        night = ((weather["SW_IN"] <= NIGHT_RADIATION) & sun_down).to_numpy()
        usable = weather[["SW_IN", "TA"]].notna().all(axis=1).to_numpy()
        light, air, deficit = complete.to_numpy().T
        noise = scatter(record.flux, light, deficit, air, steps_a_day)
        return cls(complete.to_numpy().T, usable, night, noise, steps_a_day, height is not None)

    def parts(self, measured: np.ndarray, filled: np.ndarray) -> tuple[pd.DataFrame, str]:
        """The `PARTS` wherever NEE has a value, and how they came about."""
        if not self.usable.any():
            empty = pd.DataFrame(np.nan, range(len(filled)), list(PARTS))
            return empty, "GPP and RECO are empty, because there is no air temperature (TA)."
        flux = np.where(self.usable, measured, np.nan)
        day = np.arange(1, len(filled) + 1) // self.steps_a_day
        _, air, _ = self.weather
        values, sensitivity = respiration(np.where(self.night, flux, np.nan), air, day)
        noise = np.where(self.noise > 0, self.noise, np.maximum(0.7, 0.2 * np.abs(flux)))
        by_day = daytime_partition(flux, noise, self.weather, self.night, self.steps_a_day)
        parts = pd.DataFrame(np.column_stack([values - filled, values, *by_day]), columns=list(PARTS))
        parts.loc[np.isnan(filled)] = np.nan
        account = self._account(values, sensitivity)
        if np.isnan(by_day.gpp).any():
            account += f" GPP_DT and RECO_DT are empty more than {MAX_REACH_DAYS} days from any fitted light response."
        return parts, account

    def _account(self, values: np.ndarray, sensitivity: float) -> str:
        if np.isnan(sensitivity):
            return (
                "GPP and RECO are empty: fewer than three fortnights have nights that show how respiration "
                "depends on temperature."
            )
        account = (
            f"Respiration follows air temperature with E0 = {sensitivity:.0f} K, fitted on measured nights."
        )
        if not self.has_place:
            account += (
                " Without the site's coordinates, night is the darkness more than an hour from daylight."
            )
        if np.isnan(values).any():
            account += f" GPP and RECO are empty more than {MAX_REACH_DAYS} days from any measured night."
        return account
