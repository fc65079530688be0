"""From a screened record to everything that is published: the filled fluxes and their sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fluxml.data.options import Site
from fluxml.data.radiation import sun_height
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.physics.partitioning import MAX_REACH_DAYS, respiration
from fluxml.physics.sun import NIGHT_RADIATION
from fluxml.tower.budgets import UNITS, Errors, Ledger
from fluxml.tower.filling import Filling, fill
from fluxml.tower.methods import MDS, FillData
from fluxml.tower.options import FillOptions
from fluxml.tower.record import TowerRecord
from fluxml.tower.turbulence import SCENARIOS
from fluxml.tower.weather import FilledWeather

DECIMALS = 4  # of what is computed; measured values keep all theirs
TWILIGHT_HOURS = 1
PERIODS = {"daily": "D", "monthly": "M", "annual": "Y"}


@dataclass(frozen=True)
class Products:
    """`filled` is the content of filled.csv, and `partitioning` says how GPP and RECO came about."""

    settings: FillOptions
    record: TowerRecord
    filling: Filling
    filled: pd.DataFrame
    ledger: Ledger
    partitioning: str

    @cached_property
    def sums(self) -> dict[str, pd.DataFrame]:
        return {name: self.ledger.sums(frequency) for name, frequency in PERIODS.items()}


def make_products(
    record: TowerRecord, settings: FillOptions, executor: Executor, progress: Progress = silent
) -> Products:
    fill_data, target, time = FillData.of(record, settings), settings.target, record.table.time
    filling = fill(fill_data, settings.method, settings.seed, executor, progress)
    rows, sampled = filling.rows, fill_data.sampled(record.flux)
    fluxes, partitioning = pd.DataFrame({target: rows["value"]}), ""
    if target == "NEE":
        values, partitioning = _respiration(record, settings.site)
        fluxes = fluxes.assign(
            GPP=values - rows["value"], RECO=np.where(rows["value"].isna(), np.nan, values)
        )
    if filling.method != MDS:
        fluxes[f"{target}_F_MDS"] = np.where(rows["value"].isna(), np.nan, sampled.values)

    computed = {
        "lower": rows["value"] - rows["half"],
        "upper": rows["value"] + rows["half"],
        **fluxes.iloc[:, 1:],
    }
    columns = {
        "time": time,
        target: record.flux,
        f"{target}_F": rows["value"].round(DECIMALS).where(rows["flag"] > 0, record.flux),
        f"{target}_F_QC": rows["flag"].astype("Int8"),
        **pd.DataFrame(computed).round(DECIMALS),
        f"{target}_UNFILTERED": record.measured,
    }
    if filling.method == MDS:
        columns[f"{target}_F_SD"] = pd.Series(sampled.sd).where(rows["flag"] > 0).round(DECIMALS)

    thresholds = record.filter.thresholds
    shifts = [
        (weight, fill_data.sampled(record.filter.applied(thresholds[name])).values - sampled.values)
        for name, (_, weight) in SCENARIOS.items()
        if name in thresholds
    ]
    shortest = filling.trials[filling.trials["kind"] == filling.trials["kind"].min()]
    ledger = Ledger(
        fluxes.set_index(time),
        rows,
        [(weight, np.where(rows["value"].isna(), np.nan, shift)) for weight, shift in shifts],
        Errors.of(filling.trials, pd.factorize(time.normalize())[0]),
        (shortest["error"] ** 2).mean(),
        UNITS[settings.unit if target == "NEE" else "MJ"],
        record.table.step_seconds,
    )
    return Products(settings, record, filling, pd.DataFrame(columns), ledger, partitioning)


def _respiration(record: TowerRecord, site: Site) -> tuple[np.ndarray, str]:
    weather, height = record.weather, sun_height(record.table, site)
    if weather["TA"].isna().all():
        return np.full(
            len(weather), np.nan
        ), "GPP and RECO are empty, because there is no air temperature (TA)."
    complete = FilledWeather.of(weather[["SW_IN", "TA"]], record.steps_a_day).drivers
    if height is None:
        span = 2 * TWILIGHT_HOURS * record.steps_a_day // 24 + 1
        sun_down = complete["SW_IN"].rolling(span, 1, center=True).max() <= NIGHT_RADIATION
    else:
        sun_down = height <= 0
    night = (weather["SW_IN"] <= NIGHT_RADIATION) & sun_down & weather["TA"].notna()
    day = np.arange(1, len(weather) + 1) // record.steps_a_day
    values, sensitivity = respiration(np.where(night, record.flux, np.nan), complete["TA"].to_numpy(), day)
    if np.isnan(sensitivity):
        return values, (
            "GPP and RECO are empty: fewer than three fortnights have nights that show how respiration "
            "depends on temperature."
        )
    account = f"Respiration follows air temperature with E0 = {sensitivity:.0f} K, fitted on measured nights."
    if height is None:
        account += " Without the site's coordinates, night is the darkness more than an hour from daylight."
    if np.isnan(values).any():
        account += f" GPP and RECO are empty more than {MAX_REACH_DAYS} days from any measured night."
    return values, account
