"""A filler that has been fitted to one flux of one tower, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fluxml.errors import InputError
from fluxml.models.base import Model
from fluxml.tower.budgets import Errors
from fluxml.tower.gaps import KINDS
from fluxml.tower.methods import MDS, FillData, FillResult, Inputs
from fluxml.tower.record import TowerRecord
from fluxml.tower.selection import BLEND, Calibration, blended, describe_gaps


@dataclass(frozen=True)
class Filler:
    """`data` is the record that it was fitted on, which stays the context of later gaps.

    It fills the first `kinds` kinds of gap. `weights` has a row of the blend's for each. `expected` is each
    method's RMSE over gaps like the record's own, and `noise` the variance of a measured value.
    """

    data: FillData
    method: str
    models: dict[str, Model]
    weights: np.ndarray
    kinds: int
    calibration: Calibration
    errors: Errors
    noise: float
    scores: pd.DataFrame
    expected: pd.Series

    def fill(self, record: TowerRecord, events: Sequence[str] = ()) -> "Filling":
        """Fill another record of the same tower, without fitting. Where the two overlap, the new one counts."""
        known = self.data
        time = record.weather.index
        start = known.weather.index[0]
        step = pd.Timedelta(days=1) / known.steps_a_day
        if record.steps_a_day != known.steps_a_day or (time[0] - start) % step:
            raise InputError(
                f"The filler was fitted on steps of {step.seconds // 60} minutes from {start:%H:%M}, and "
                f"{record.table.name} has others. Fill it without --filler."
            )
        present = record.weather.dropna(axis=1, how="all")
        if lacking := [name for name in known.drivers if name not in present]:
            raise InputError(
                f"{record.table.name} has no usable {', '.join(lacking)}, which the filler reads. Name the column "
                "with --set data.columns.NAME=COLUMN, or fill it without --filler."
            )
        old = known.weather.assign(flux=known.flux).drop(time, errors="ignore")
        new = record.weather.assign(flux=record.flux)
        joined = pd.concat([old, new]).sort_index().asfreq(step)
        flux = joined.pop("flux").to_numpy()
        data = replace(
            known, flux=flux, weather=joined, events=[*known.events, *events] if known.events else []
        )
        whole = self.finish(data, Inputs(data, joined).predict(self.models, flux))
        own = joined.index.isin(time)
        return Filling(self, whole.rows[own].reset_index(drop=True), whole.rivals[own].reset_index(drop=True))

    def finish(self, data: FillData, result: FillResult) -> "Filling":
        """From each method's values to the chosen one's, with flags and intervals."""
        flux = data.flux
        measured = np.isfinite(data.flux)
        gaps = describe_gaps(result, flux, data.steps_a_day)
        gaps = gaps[gaps["kind"] < self.kinds]
        if self.method == BLEND:
            gaps = gaps.assign(**{BLEND: blended(gaps, data.learners.names, self.weights)})
        if self.method == MDS:
            flag = data.sampled(flux).flag[gaps["row"]]
        else:
            flag = np.array([kind.flag for kind in KINDS])[gaps["kind"]]
            flag = np.minimum(flag + gaps["guessed"], 3)
        rows = gaps.assign(value=gaps[self.method], flag=flag, half=self.calibration.half_width(gaps))
        rows = rows[["value", "flag", "half", "kind", "guessed"]].astype(float).reindex(range(len(flux)))
        rows.loc[measured, "flag"] = 0
        rows["value"] = np.where(measured, flux, rows["value"])
        rows["day"] = result.day
        rivals = result.values.drop(columns=self.method, errors="ignore")
        return Filling(self, rows, rivals.where(rows["value"].notna(), axis=0))


@dataclass(frozen=True)
class Filling:
    """`rows` has the record's steps: `value`, `flag`, the interval's `half` width, `kind`, `day` and `guessed`.

    `rivals` has what the methods give that were not chosen.
    """

    filler: Filler
    rows: pd.DataFrame
    rivals: pd.DataFrame

    @property
    def method(self) -> str:
        return self.filler.method
