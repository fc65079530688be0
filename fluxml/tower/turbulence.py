"""Choosing each year's u* threshold, and the scenarios that stand for its uncertainty."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.physics.sun import is_light
from fluxml.physics.ustar import Nights, too_calm
from fluxml.tower.options import FillOptions

DRAWS = 200
# Quantiles of the bootstrap, with Pearson and Tukey's weights for a mean over a distribution.
SCENARIOS = {"5 %": (0.05, 0.185), "50 %": (0.5, 0.63), "95 %": (0.95, 0.185)}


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
    ustar = table.values("USTAR") if "USTAR" in table.variables else np.full(len(table), np.nan)
    radiation, years = weather["SW_IN"].to_numpy(), table.time.year.to_numpy()
    thresholds = pd.DataFrame({"threshold": np.nan}, index=pd.Index(np.unique(years), name="year"))
    screen = Filter(flux, ustar, radiation, years, thresholds)
    if settings.ustar == "none" or (settings.ustar == "auto" and settings.target != "NEE"):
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

    nights = Nights.of(table.time, flux, ustar, weather["TA"].to_numpy(), radiation)
    found = nights.by_year(table.name, "--ustar 0.2, or --ustar none")
    shares = [share for share, _ in SCENARIOS.values()]
    quantiles = [
        np.quantile(np.append(nights.bootstrap(year, DRAWS, settings.seed), threshold), shares)
        for year, threshold in found.items()
    ]
    own = pd.DataFrame(quantiles, found.index, list(SCENARIOS))
    own.insert(0, "threshold", found)
    span = " to ".join(dict.fromkeys(f"{value:.3f}" for value in (found.min(), found.max())))
    account = f"The u* threshold is {span} m/s."
    if lacking := thresholds.index.difference(found.index).tolist():
        account += (
            f" None was found in {', '.join(map(str, lacking))}, where the other years' median is used."
        )
    thresholds = own.reindex(thresholds.index).fillna(own.median())
    return replace(screen, thresholds=thresholds, account=account, nights=nights)
