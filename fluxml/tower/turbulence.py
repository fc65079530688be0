"""Choosing each year's u* threshold, and the scenarios that stand for its uncertainty."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.physics.sun import is_light
from fluxml.physics.ustar import DRAWS, Nights, too_calm, years_of
from fluxml.tower.options import FillOptions


class Scenario(NamedTuple):
    quantile: float
    weight: float


# The two methods disagree, so this many draws of the moving point join those of the change point.
RIVAL_DRAWS = 50
# Quantiles of the bootstrap, with Pearson and Tukey's weights for a mean over a distribution.
SCENARIOS = {"5 %": Scenario(0.05, 0.185), "50 %": Scenario(0.5, 0.63), "95 %": Scenario(0.95, 0.185)}


@dataclass(frozen=True)
class Filter:
    """`thresholds` has a row for each year, with `threshold` (NaN for none) and any `SCENARIOS`.

    `nights` is there if the thresholds were estimated, and `account` says in a sentence what was done.
    """

    unfiltered: np.ndarray
    ustar: np.ndarray
    radiation: np.ndarray
    years: np.ndarray
    thresholds: pd.DataFrame
    account: str = ""
    nights: Nights | None = None

    def applied(self, thresholds: pd.Series) -> np.ndarray:
        """The flux that passes with these thresholds by year."""
        limit = thresholds[self.years].to_numpy()
        return np.where(
            np.isfinite(limit) & too_calm(self.ustar, self.radiation, limit), np.nan, self.unfiltered
        )


def choose_filter(table: Table, flux: np.ndarray, weather: pd.DataFrame, settings: FillOptions) -> Filter:
    ustar = table.values_or_nan("USTAR")
    radiation = weather["SW_IN"].to_numpy()
    years = years_of(table.time, settings.year_start)
    thresholds = pd.DataFrame({"threshold": np.nan}, index=pd.Index(np.unique(years), name="year"))
    screen = Filter(flux, ustar, radiation, years, thresholds)
    if settings.ustar == "none" or (settings.ustar == "auto" and not settings.flux.filtered):
        return replace(screen, account="No u* filter was applied.")
    if settings.ustar == "auto" and "USTAR" not in table.variables:
        account = (
            "The file has no u* (USTAR), so no u* filter was applied. Unless its provider has removed the calm "
            "nights, respiration is too low and uptake too high."
        )
        return replace(screen, account=account)
    if np.isnan(ustar).all():
        raise InputError(
            f"{table.name} has no usable u* (USTAR) to filter by: it is absent, empty or stuck. Name its column "
            "with --set data.columns.USTAR=COLUMN, or give --ustar none."
        )
    if settings.ustar != "auto":
        account = f"The u* threshold {settings.ustar:g} m/s was given, so its uncertainty is not included."
        return replace(screen, thresholds=thresholds.assign(threshold=settings.ustar), account=account)
    if not (np.isfinite(flux) & ~is_light(radiation)).any():
        return replace(screen, account="No flux was measured in the dark, so no u* filter was applied.")

    nights = Nights.of(table.time, flux, ustar, weather["TA"].to_numpy(), radiation, settings.year_start)
    refusal = table.name, "--ustar 0.2, or --ustar none"
    if settings.ustar_method == "moving_point":
        found = nights.moving_points(*refusal)
        draws = [np.append(nights.bootstrap(year, DRAWS, settings.seed), found[year]) for year in found.index]
    else:
        points = nights.change_points(*refusal, settings.seed)
        found = points.mean(axis=1)
        draws = [
            np.append(nights.bootstrap(year, RIVAL_DRAWS, settings.seed), points.loc[year])
            for year in found.index
        ]
    shares = [scenario.quantile for scenario in SCENARIOS.values()]
    own = pd.DataFrame([np.quantile(each, shares) for each in draws], found.index, list(SCENARIOS))
    own.insert(0, "threshold", found)
    span = " to ".join(dict.fromkeys(f"{value:.3f}" for value in (found.min(), found.max())))
    low, high = own.iloc[:, 1].min(), own.iloc[:, -1].max()
    account = f"The u* threshold is {span} m/s, and could be from {low:.2f} to {high:.2f}."
    if lacking := thresholds.index.difference(found.index).tolist():
        account += (
            f" None was found in {', '.join(map(str, lacking))}, where the other years' median is used."
        )
    thresholds = own.reindex(thresholds.index).fillna(own.median())
    return replace(screen, thresholds=thresholds, account=account, nights=nights)
