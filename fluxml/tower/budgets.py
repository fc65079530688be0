"""Sums over days, months and years, with an uncertainty that respects autocorrelation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import norm

from fluxml.analysis.intervals import LEVEL
from fluxml.tower.fluxes import Unit
from fluxml.tower.gaps import KINDS, SHORT_KINDS

Z = norm.ppf((1 + LEVEL) / 2)
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
LAG_EDGES = [0, 1, 2, 4, 8, 16, 32, 64]  # days; the covariance is estimated within these bins


@dataclass(frozen=True)
class Errors:
    """How errors go together, each divided by its interval's half width.

    For each kind of gap, `variance` is a step's own, and `covariance` that of two steps by the days
    between them. `bias` is the squared error that all filled nights, or all filled days, may share.
    """

    variance: np.ndarray
    covariance: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, trials: pd.DataFrame, date: np.ndarray) -> Self:
        """From the errors in artificial gaps. `date` numbers the days of the record's rows."""
        trials = trials.assign(z=trials["error"] / trials["half"], date=date[trials["row"]])
        variance = np.zeros(len(KINDS))
        covariance = np.zeros((len(KINDS), LAG_EDGES[-1]))
        for kind in range(len(KINDS)):
            own = trials[trials["kind"] == kind]
            own = own if len(own) else trials
            # Each fold's sum of errors and number of rows, by day. The padding keeps the roll from wrapping.
            daily = np.zeros((2, trials["fold"].max() + 1, date[-1] + 1 + LAG_EDGES[-1]))
            np.add.at(daily[0], (own["fold"], own["date"]), own["z"])
            np.add.at(daily[1], (own["fold"], own["date"]), 1)
            pairs = np.array(
                [(daily * np.roll(daily, lag, 2)).sum(axis=(1, 2)) for lag in range(LAG_EDGES[-1])]
            )
            pairs[0] -= (own["z"] ** 2).sum(), len(own)
            products, counts = np.add.reduceat(pairs, LAG_EDGES[:-1]).T
            variance[kind] = (own["z"] ** 2).mean()
            binned = np.minimum.accumulate((products / counts.clip(1)).clip(0, variance[kind]))
            covariance[kind] = binned.repeat(np.diff(LAG_EDGES))
        bias = np.zeros(2)
        for day, own in trials[trials["kind"] < SHORT_KINDS].groupby("day"):
            weekly = (own["z"] - own["z"].mean()).groupby(own["date"] // 7).sum()
            bias[int(day)] = own["z"].mean() ** 2 + (weekly**2).sum() / len(own) ** 2
        return cls(variance, covariance, bias)

    def running_variance(self, rows: pd.DataFrame, date: np.ndarray, period: np.ndarray) -> np.ndarray:
        """For each day, the variance of the sum from the start of its `period` up to that day."""
        added = np.zeros(len(period))
        half = rows["half"].fillna(0).to_numpy()
        for kind, (variance, covariance) in enumerate(zip(self.variance, self.covariance, strict=True)):
            own = half * (rows["kind"] == kind).to_numpy()
            total = np.bincount(date, own)
            squares = np.bincount(date, own**2)
            added += variance * squares + covariance[0] * (total**2 - squares)
            for lag in range(1, min(len(covariance), len(period))):
                same = period[lag:] == period[:-lag]
                added[lag:] += 2 * covariance[lag] * total[lag:] * total[:-lag] * same
        parts = pd.DataFrame({day: np.bincount(date, half * (rows["day"] == day)) for day in (False, True)})
        shared = parts.groupby(period).cumsum().to_numpy() ** 2 @ self.bias
        return pd.Series(added).groupby(period).cumsum().to_numpy() + shared


@dataclass(frozen=True)
class Ledger:
    """A filled flux, with all that the uncertainty of its sums depends on.

    `fluxes` is indexed by time and has the target first. `shifts` has, for each u* scenario, its weight and what
    it adds to the fluxes. `rivals` has what each other method would add to the target. `parts` maps GPP and RECO
    to the columns of `fluxes` that hold the other partitioning's estimates of them.
    """

    fluxes: pd.DataFrame
    rows: pd.DataFrame
    shifts: list[tuple[float, pd.DataFrame]]
    rivals: pd.DataFrame
    parts: Mapping[str, str]
    errors: Errors
    noise: float  # the variance of a measured value
    unit: Unit
    step_seconds: float
    year_start: int
    exchanged: bool

    def converted(self, name: str, factor: np.ndarray, unit: Unit) -> "Ledger":
        """The ledger of the target multiplied by `factor`, which has a value for each step."""
        return replace(
            self,
            fluxes=(self.fluxes.iloc[:, 0] * factor).to_frame(name),
            rows=self.rows.assign(half=self.rows["half"] * factor),
            shifts=[(weight, (shift.iloc[:, 0] * factor).to_frame(name)) for weight, shift in self.shifts],
            rivals=self.rivals.mul(factor, axis=0),
            noise=self.noise * factor.mean() ** 2,
            unit=unit,
        )

    def running(self, frequency: str) -> pd.DataFrame:
        """For each day, the sums and counts since the start of its day ("D"), month ("M") or year ("Y")."""
        time = pd.DatetimeIndex(self.fluxes.index)
        date, days = pd.factorize(time.normalize())
        last_month = _MONTHS[self.year_start - 2]
        periods = days.to_period(f"Y-{last_month}" if frequency == "Y" else frequency)
        period = pd.factorize(periods)[0]
        amount = self.unit.factor * self.step_seconds

        def accumulated(values: pd.DataFrame | pd.Series) -> pd.DataFrame:
            return values.groupby(date).sum().groupby(period).cumsum()

        sums = amount * accumulated(self.fluxes)
        counts = accumulated(self.fluxes.notna())
        measured = accumulated(self.rows["flag"] == 0)
        variance = self.errors.running_variance(self.rows, date, period) + self.noise * measured
        sums = sums.where(counts.eq(counts.iloc[:, 0], axis=0))
        target = self.fluxes.columns[0]
        spread = sum((weight * accumulated(shift) ** 2 for weight, shift in self.shifts), 0 * sums)
        discord = (accumulated(self.rivals) ** 2).mean(axis=1)
        own = variance + discord.fillna(0)
        for part, rival in self.parts.items():
            apart = ((sums[part] - sums[rival]) ** 2 / 2).fillna(0)
            half = Z * (amount**2 * (own + spread[part]) + apart) ** 0.5
            sums[f"{part}_lower"] = sums[part] - half
            sums[f"{part}_upper"] = sums[part] + half
        return sums.assign(
            period=periods,
            sd_filling=amount * variance**0.5,
            sd_ustar=amount * spread[target] ** 0.5 if self.shifts else np.nan,
            sd_methods=amount * discord**0.5,
            half=Z * amount * (own + spread[target]) ** 0.5,
            measured=measured,
            covered=counts.iloc[:, 0],
        ).set_index(days)

    def sums(self, frequency: str) -> pd.DataFrame:
        """A row a period. One that lacks any step has no sum, only the `partial` sum of the rest."""
        ends = self.running(frequency).drop_duplicates("period", keep="last").reset_index(drop=True)
        periods = pd.PeriodIndex(ends["period"])
        target = self.fluxes.columns[0]
        steps = ((periods + 1).start_time - periods.start_time).total_seconds() / self.step_seconds
        complete = ends["covered"] == steps
        total = ends[target].where(complete)
        split_year = frequency == "Y" and self.year_start > 1
        bounds = [f"{part}_{end}" for part in self.parts for end in ("lower", "upper")]
        details = ends[["sd_filling", "sd_ustar", "sd_methods", *self.fluxes.columns[1:], *bounds]]
        columns = {
            "period": [f"{year - 1}/{year}" for year in periods.year] if split_year else periods.astype(str),
            target: total,
            "lower": total - ends["half"],
            "upper": total + ends["half"],
            **details.where(complete),
            "complete": complete,
            "measured_share": ends["measured"] / steps,
            "covered_share": ends["covered"] / steps,
            "partial": ends[target].where(~complete & (ends["covered"] > 0)),
        }
        sums = pd.DataFrame(columns)
        if self.exchanged:
            states = [~complete, sums["upper"] < 0, sums["lower"] > 0]
            sums["balance"] = np.select(states, ["incomplete", "sink", "source"], "unclear")
        return sums
