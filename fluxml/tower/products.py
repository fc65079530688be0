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
    target, time, flux = settings.target, record.table.time, settings.flux
    filling = filler.fill(record, settings.events) if filler else fill(record, settings, executor, progress)
    rows, sampler = filling.rows, FillData.of(record, settings.model_copy(update={"method": MDS}))
    value, sampled = rows["value"].to_numpy(), sampler.sampled(record.flux)
    partition = Partition.of(record, settings.site) if flux.partitioned else None

    def with_parts(measured: np.ndarray, filled: np.ndarray) -> tuple[pd.DataFrame, str]:
        parts, account = partition.parts(measured, filled) if partition else (pd.DataFrame(), "")
        return pd.DataFrame({target: filled, **parts}), account

    fluxes, partitioning = with_parts(record.flux, value)
    scenarios = {}
    for name in record.filter.thresholds.columns.intersection(list(SCENARIOS)):
        passed = record.filter.applied(record.filter.thresholds[name])
        shift = np.nan_to_num(sampler.sampled(passed).values - sampled.values)
        scenarios[name] = with_parts(passed, np.where(np.isfinite(passed + value), passed, value + shift))[0]
    shifts = [(SCENARIOS[name][1], own - fluxes) for name, own in scenarios.items()]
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

    computed = {"lower": value - rows["half"], "upper": value + rows["half"], **fluxes.iloc[:, 1:]}
    later = {name: computed.pop(name) for name in ("GPP_DT", "RECO_DT") if name in computed}
    columns = {
        "time": time,
        target: record.flux,
        f"{target}_F": rows["value"].round(DECIMALS).where(rows["flag"] > 0, record.flux),
        f"{target}_F_QC": rows["flag"].astype("Int8"),
        **pd.DataFrame(computed).round(DECIMALS),
        f"{target}_UNFILTERED": record.measured,
    }
    if filling.method == MDS:
        later = {f"{target}_F_SD": pd.Series(sampled.sd).where(rows["flag"] > 0)} | later
    filled, water = pd.DataFrame({**columns, **pd.DataFrame(later).round(DECIMALS)}), None
    if flux.evaporates:
        air = record.weather["TA"].interpolate(limit_direction="both").fillna(USUAL_TEMPERATURE)
        water = ledger.converted("ET", 1 / latent_heat(air.to_numpy()), WATER)
        filled["ET"] = (water.fluxes["ET"].to_numpy() * record.table.step_seconds).round(DECIMALS + 2)
    return Products(settings, record, filling, filled, ledger, partitioning, scenarios, water)
