"""The friction velocity below which night fluxes are too low.

By change points, or by the moving-point test (Papale et al. 2006) as in REddyProc.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from fluxml.errors import InputError
from fluxml.physics.change_point import change_points
from fluxml.physics.sun import NIGHT_RADIATION, is_light

MAX_THRESHOLD = 2.0  # m s-1; anything higher is a slip
CLASSES = 7
BINS = 20
MIN_SEASON = 700
MIN_YEAR = 3000
MAX_CORRELATION = 0.5
MAX_FIRST_BIN = 0.2
PLATEAU_SHARE = 0.95
PLATEAU_BINS = 10
DRAWS = 200
NEIGHBOUR = 0.5  # how much the year before and the year after count


def years_of(time: pd.DatetimeIndex, first_month: int = 1) -> np.ndarray:
    """The calendar year in which each time's year began."""
    return time.year.to_numpy() - (time.month < first_month)


@dataclass(frozen=True)
class Nights:
    """The complete night records, as rows of temperature, u* and NEE.

    `seasons` has each season's first month, and the year that holds its middle. `nights` numbers each
    record's night within its season.
    """

    records: list[np.ndarray]
    nights: list[np.ndarray]
    seasons: pd.DataFrame

    @classmethod
    def of(
        cls,
        time: pd.DatetimeIndex,
        nee: np.ndarray,
        ustar: np.ndarray,
        temperature: np.ndarray,
        radiation: np.ndarray,
        first_month: int = 1,
    ) -> Self:
        """Seasons start in March, June, September and December."""
        values = np.column_stack([temperature, ustar, nee])
        usable = np.isfinite(values).all(axis=1) & (radiation < NIGHT_RADIATION)
        season = (time.year * 12 + time.month).to_numpy() // 3
        rows = [np.flatnonzero(season == number) for number in np.unique(season)]
        seasons = {
            "season": [f"{time[each[0]]:%Y-%m}" for each in rows],
            "year": years_of(time[[each[len(each) // 2] for each in rows]], first_month).astype(int),
        }
        night = ((time - pd.Timestamp("2000-01-01 12:00")) // pd.Timedelta(days=1)).to_numpy()
        nights = [night[each[usable[each]]] - night[each[0]] for each in rows]
        return cls([values[each[usable[each]]] for each in rows], nights, pd.DataFrame(seasons))

    def by_season(self) -> pd.DataFrame:
        thresholds = [season_threshold(records) for records in self.records]
        return self.seasons.assign(records=list(map(len, self.records)), threshold=thresholds)

    def of_year(self, year: int) -> list[np.ndarray]:
        return [self.records[index] for index in np.flatnonzero(self.seasons["year"] == year)]

    def change_points(self, source: str, remedy: str, seed: int = 0) -> pd.DataFrame:
        """Years × draws of a bootstrap of whole nights. A year's threshold is the mean of its row.

        A night counts the same in a draw whichever of its values are there, so the draws add no noise of their own.
        """
        sums: dict[int, np.ndarray] = {}
        for number, (records, nights, year) in enumerate(
            zip(self.records, self.nights, self.seasons["year"], strict=True)
        ):
            counts = np.random.default_rng([seed, number]).exponential(size=(DRAWS, 94))[:, nights]
            sums[year] = sums.get(year, 0) + change_points(records, counts)
        sizes = self.seasons.assign(size=list(map(len, self.records))).groupby("year")["size"].sum()
        found = {}
        for year, own in sums.items():
            total, weight = own + NEIGHBOUR * (sums.get(year - 1, 0) + sums.get(year + 1, 0))
            if sizes.loc[year - 1 : year + 1].sum() >= MIN_SEASON and weight.all():
                found[year] = total / weight
        if not found:
            raise self._refusal(source, remedy)
        return pd.DataFrame(found).T

    def moving_points(self, source: str, remedy: str) -> pd.Series:
        """The years that show a threshold. If none does, `source` is refused, with `remedy` as an example."""
        found = pd.Series(
            {y: year_threshold(self.of_year(y)) for y in self.seasons["year"].unique()}
        ).dropna()
        if found.empty:
            raise self._refusal(source, remedy)
        return found

    def _refusal(self, source: str, remedy: str) -> InputError:
        return InputError(
            f"{source}: no u* threshold can be found in its {sum(map(len, self.records)):,} night records with "
            f"NEE, u* and TA. That takes at least {MIN_SEASON}, and a flux that levels off as u* grows. Give "
            f"the site's threshold, such as {remedy}."
        )

    def bootstrap(self, year: int, draws: int, seed: int) -> np.ndarray:
        """The year's moving point with each season's records drawn afresh, for the draws that give one."""
        rng = np.random.default_rng([seed, year])
        seasons = self.of_year(year)
        found = np.array(
            [year_threshold([rng.choice(each, len(each)) for each in seasons]) for _ in range(draws)]
        )
        return found[np.isfinite(found)]


def too_calm(ustar: np.ndarray, radiation: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """The rows that the filter removes: those not known to be either light or well mixed."""
    return ~is_light(radiation) & ~(ustar >= threshold)


def year_threshold(seasons: list[np.ndarray]) -> float:
    """The largest of the seasons' thresholds, or that of all records if they are few or none has one."""
    pooled = np.concatenate(seasons)
    found = np.fmax.reduce(list(map(season_threshold, seasons))) if len(pooled) >= MIN_YEAR else np.nan
    return float(found) if np.isfinite(found) else season_threshold(pooled)


def season_threshold(records: np.ndarray) -> float:
    """The median over temperature classes, of which at least two must have a threshold."""
    if len(records) < MIN_SEASON:
        return np.nan
    records = records[np.argsort(records[:, 0], kind="stable")]
    last = np.arange(1, CLASSES) * (len(records) // CLASSES) - 1
    classes = np.split(records, records[:, 0].searchsorted(records[last, 0], "right"))
    found = [value for value in map(_class_threshold, classes) if np.isfinite(value)]
    return float(np.median(found)) if len(found) >= 2 else np.nan


def bin_means(records: np.ndarray) -> np.ndarray:
    """The mean record in bins of u* that are of about equal size and never part equal values."""
    records = records[np.argsort(records[:, 1], kind="stable")]
    size = len(records) // BINS
    count = len(records)
    after_ties = records[:, 1].searchsorted(records[:, 1], "right")
    edges = [0]
    while edges[-1] < count:
        edges.append(after_ties[min(edges[-1] + size, count) - 1])
    if count - edges[-2] < 0.9 * size:
        del edges[-2]
    starts = edges[:-1][:BINS]
    return np.add.reduceat(records, starts) / np.diff([*starts, count])[:, None]


def _class_threshold(records: np.ndarray) -> float:
    if len(records) < BINS:
        return np.nan
    temperature, ustar = (records[:, :2] - records[:, :2].mean(axis=0)).T
    if (temperature @ ustar) ** 2 >= MAX_CORRELATION**2 * (temperature @ temperature) * (ustar @ ustar):
        return np.nan
    _, ustar, nee = bin_means(records).T
    if ustar[0] > MAX_FIRST_BIN:
        return np.nan
    total = nee.cumsum()
    bins = np.arange(len(nee) - 1)
    ends = np.minimum(bins + PLATEAU_BINS, len(nee) - 1)
    passes = nee[:-1] >= PLATEAU_SHARE * (total[ends] - total[bins]) / (ends - bins)
    first = np.flatnonzero((passes[:-1] & passes[1:])[:-1])
    return ustar[first[0]] if len(first) else np.nan
