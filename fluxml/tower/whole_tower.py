"""All of a tower's fluxes in one product: its tables, its energy balance and fluxnet.csv."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fluxml.data.table import Table
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress, silent
from fluxml.physics.energy import Closure, closure
from fluxml.physics.mds import MAX_GAP_DAYS
from fluxml.physics.runs import gap_lengths
from fluxml.tower.filler import Filler
from fluxml.tower.options import FillOptions
from fluxml.tower.products import DECIMALS, PERIODS, Products, make_products
from fluxml.tower.record import WEATHER, TowerRecord, prepare_record
from fluxml.tower.weather import complete_drivers

MISSING = -9999
UNFILLED = ["P", "WD"]  # these cannot be filled from a mean daily course
NEVER_NEGATIVE = ["SW_IN", "SW_OUT", "PPFD_IN", "PPFD_OUT", "PPFD_DIF", "VPD", "RH", "WS", "SWC"]
_PART_NAMES = {"GPP": "GPP_NT", "RECO": "RECO_NT"}
_PER_FLUX = r"^(?=(lower|upper|sd_.*|complete|.*_share|partial|balance)$)"

Screened = list[tuple[TowerRecord, FillOptions]]


def screen_tower(table: Table, settings: FillOptions) -> Screened:
    """Each flux's record and settings."""
    return [(prepare_record(table, own), own) for own in map(settings.of_flux, settings.targets)]


def fill_tower(
    screened: Screened,
    executor: Executor,
    progress: Progress = silent,
    fillers: Mapping[str, Filler] | None = None,
) -> "TowerProducts":
    return TowerProducts(
        {
            own.target: make_products(record, own, executor, progress, (fillers or {}).get(own.target))
            for record, own in screened
        }
    )


@dataclass(frozen=True)
class TowerProducts:
    """In the joint tables, plain names such as `lower` are the first flux's, and the others' begin with their own."""

    fluxes: dict[str, Products]

    @property
    def first(self) -> Products:
        return next(iter(self.fluxes.values()))

    @cached_property
    def filled(self) -> pd.DataFrame:
        return _joined({name: own.filled for name, own in self.fluxes.items()})

    @cached_property
    def sums(self) -> dict[str, pd.DataFrame]:
        return {
            period: _joined({name: own.sums[period] for name, own in self.fluxes.items()})
            for period in PERIODS
        }

    @property
    def scores(self) -> pd.DataFrame:
        return pd.concat(
            [own.filling.filler.scores.assign(flux=name) for name, own in self.fluxes.items()],
            ignore_index=True,
        )

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for own in self.fluxes.values() for note in own.record.table.notes))

    @cached_property
    def energy(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The available energy and the measured LE + H, if the product has all three."""
        weather = self.first.record.weather.dropna(axis=1, how="all")
        if "NETRAD" not in weather or not {"LE", "H"} <= self.fluxes.keys():
            return None
        available = weather["NETRAD"] - weather.get("G", 0)
        return available.to_numpy(), self.fluxes["LE"].record.flux + self.fluxes["H"].record.flux

    @property
    def closure(self) -> Closure | None:
        return self.energy and closure(*self.energy)

    def fluxnet(self) -> pd.DataFrame:
        record = self.first.record
        time = record.table.time
        table = record.table
        columns = {
            "TIMESTAMP_START": _stamps(time),
            "TIMESTAMP_END": _stamps(time + pd.Timedelta(seconds=table.step_seconds)),
            **_filled_weather(record),
        }
        if "USTAR" in table.variables:
            columns["USTAR"] = record.filter.ustar
        for name, own in self.fluxes.items():
            label = own.settings.flux.fluxnet
            columns |= {label: own.filled[f"{name}_F"], f"{label}_QC": own.filled[f"{name}_F_QC"]}
            for part in own.ledger.parts:
                columns[f"{_PART_NAMES.get(part, part)}_VUT_REF"] = own.filled[part]
            for scenario, values in own.scenarios.items():
                percentile = scenario.removesuffix(" %").zfill(2)
                for part in values.columns:
                    columns[f"{_PART_NAMES.get(part, part)}_VUT_{percentile}"] = values[part].round(DECIMALS)
            if own.water:
                columns["ET"] = own.filled["ET"]
        frame = pd.DataFrame(columns).astype(object)
        return frame.where(frame.notna(), MISSING)


def _joined(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    (_, first), *others = frames.items()
    renamed = [
        own.iloc[:, 1:].set_axis(own.columns[1:].str.replace(_PER_FLUX, f"{name}_", regex=True), axis=1)
        for name, own in others
    ]
    return pd.concat([first, *renamed], axis=1)


def _stamps(time: pd.DatetimeIndex) -> np.ndarray:
    """Times as the integers YYYYMMDDHHMM."""
    fields = np.array([time.year, time.month, time.day, time.hour, time.minute], np.int64).T
    return fields @ 100 ** np.arange(5)[::-1]


def _filled_weather(record: TowerRecord) -> dict[str, np.ndarray]:
    """The flag is 0 where measured, 3 where only the mean daily course is known, and otherwise 1."""
    weather = record.weather.filter(WEATHER).dropna(axis=1, how="all")
    table = record.table
    columns = {name: weather.pop(name).to_numpy() for name in UNFILLED if name in weather}
    complete, guessed = complete_drivers(weather, record.steps_a_day)
    for name in weather:
        given = weather[name].to_numpy()
        measured = np.isfinite(given + table.measured_or_nan(name))
        values = complete[name].clip(0 if name in NEVER_NEGATIVE else None).round(DECIMALS)
        lost = gap_lengths(np.where(guessed[name], np.nan, 0)) > MAX_GAP_DAYS * record.steps_a_day
        columns[f"{name}_F"] = np.where(lost, np.nan, np.where(measured, given, values))
        columns[f"{name}_F_QC"] = np.select([lost, measured, guessed[name]], [MISSING, 0, 3], 1)
    return columns
