"""From one flux's screened record to all that is published of it: the filled values and their sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.physics.energy import latent_heat
from fluxml.tower.budgets import Ledger
from fluxml.tower.filler import Filler, Filling
from fluxml.tower.filling import fill
from fluxml.tower.fluxes import WATER
from fluxml.tower.methods import MDS, FillData
from fluxml.tower.options import FillOptions
from fluxml.tower.partition import PARTS, Partition
from fluxml.tower.record import TowerRecord
from fluxml.tower.turbulence import SCENARIOS

DECIMALS = 4  # of what is computed; measured values keep all theirs
PERIODS = {"daily": "D", "monthly": "M", "annual": "Y"}
USUAL_TEMPERATURE = 20.0  # °C; for the latent heat, where none was measured


@dataclass(frozen=True)
class Products:
    """`filled` has the flux's columns of filled.csv, and `partitioning` says how GPP and RECO came about.

    `scenarios` has the flux and its parts under each u* scenario. `water` sums the evaporation.
    """

    settings: FillOptions
    record: TowerRecord
    filling: Filling
    filled: pd.DataFrame
    ledger: Ledger
    partitioning: str
    scenarios: dict[str, pd.DataFrame]
    water: Ledger | None

    @cached_property
    def sums(self) -> dict[str, pd.DataFrame]:
        sums = {name: self.ledger.sums(frequency) for name, frequency in PERIODS.items()}
        if self.water:
            for name, frequency in PERIODS.items():
                water = self.water.sums(frequency)
                sums[name] = sums[name].assign(
                    ET=water["ET"], ET_lower=water["lower"], ET_upper=water["upper"]
                )
        return sums


def make_products(
    record: TowerRecord,
    settings: FillOptions,
    executor: Executor,
    progress: Progress = silent,
    filler: Filler | None = None,
) -> Products:
    """Fill with `filler`, or else fit one."""
    target = settings.target
    time = record.table.time
    flux = settings.flux
    filling = filler.fill(record, settings.events) if filler else fill(record, settings, executor, progress)
    rows = filling.rows
    sampler = FillData.of(record, settings.model_copy(update={"method": MDS}))
    value = rows["value"].to_numpy()
    sampled = sampler.sampled(record.flux)
    partition = Partition.of(record, settings.site) if flux.partitioned else None

    def with_parts(measured: np.ndarray, filled: np.ndarray) -> tuple[pd.DataFrame, str]:
        parts, account = partition.parts(measured, filled) if partition else (pd.DataFrame(), "")
        return pd.DataFrame({target: filled, **parts}), account

    fluxes, partitioning = with_parts(record.flux, value)
    scenarios = {}
    for name in record.filter.thresholds.columns.intersection(list(SCENARIOS)):
        passed = record.filter.applied(record.filter.thresholds[name])
        shift = np.nan_to_num(sampler.sampled(passed).values - sampled.values)
        shifted = np.where(np.isfinite(passed + value), passed, value + shift)
        scenarios[name], _ = with_parts(passed, shifted)
    shifts = [(SCENARIOS[name].weight, own - fluxes) for name, own in scenarios.items()]
    if filling.method != MDS:
        fluxes[f"{target}_F_MDS"] = filling.rivals[MDS]
    ledger = Ledger(
        fluxes.set_index(time),
        rows,
        shifts,
        filling.rivals.sub(value, axis=0),
        PARTS if partition else {},
        filling.filler.errors,
        filling.filler.noise,
        flux.units.get(settings.unit) or next(iter(flux.units.values())),
        record.table.step_seconds,
        settings.year_start,
        flux.exchanged,
    )
    filled = _filled_table(record, target, filling, fluxes, sampled.sd)
    water = None
    if flux.evaporates:
        air = record.weather["TA"].interpolate(limit_direction="both").fillna(USUAL_TEMPERATURE)
        water = ledger.converted("ET", 1 / latent_heat(air.to_numpy()), WATER)
        filled["ET"] = (water.fluxes["ET"].to_numpy() * record.table.step_seconds).round(DECIMALS + 2)
    return Products(settings, record, filling, filled, ledger, partitioning, scenarios, water)


def _filled_table(
    record: TowerRecord, target: str, filling: Filling, fluxes: pd.DataFrame, mds_sd: np.ndarray
) -> pd.DataFrame:
    """The flux's columns of filled.csv, in their order. `fluxes` has the filled flux, and then its parts."""
    rows = filling.rows
    is_filled = rows["flag"] > 0
    others = fluxes.iloc[:, 1:].round(DECIMALS)
    daytime = [name for name in ("GPP_DT", "RECO_DT") if name in others]
    columns = {
        "time": record.table.time,
        target: record.flux,
        f"{target}_F": rows["value"].round(DECIMALS).where(is_filled, record.flux),
        f"{target}_F_QC": rows["flag"].astype("Int8"),
        "lower": (rows["value"] - rows["half"]).round(DECIMALS),
        "upper": (rows["value"] + rows["half"]).round(DECIMALS),
        **others.drop(columns=daytime),
        f"{target}_UNFILTERED": record.measured,
    }
    if filling.method == MDS:
        columns[f"{target}_F_SD"] = pd.Series(mds_sd).where(is_filled).round(DECIMALS)
    return pd.DataFrame({**columns, **others[daytime]})
