"""A tower's fillers on disk: JSON, Parquet and safetensors, with no pickle."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fluxml.data.identity import Identity
from fluxml.data.options import DataOptions
from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.io.schema import InputSchema
from fluxml.models.storage import load_model, save_model
from fluxml.pipeline.saving import Format, Manifest, Saveable
from fluxml.tower.budgets import Errors
from fluxml.tower.filler import Filler
from fluxml.tower.fluxes import FLUXES
from fluxml.tower.methods import FillData, Learners, model_kind, needs_network
from fluxml.tower.options import FillOptions
from fluxml.tower.pretrained.network import load_network, save_network
from fluxml.tower.selection import Calibration
from fluxml.tower.whole_tower import TowerProducts

NETWORK = "network.safetensors"
HISTORY = "history.parquet"
# The keys that hold for later data too, unless they are given anew.
KEPT = {"despike", "unit", "year_start", "extra_drivers", "site"}


@dataclass(frozen=True)
class TowerFiller(Saveable):
    """A filler for each flux. `keys` screen later data as the first was, with its last year's u* threshold."""

    format = Format("gap filler", "filler", version=1)

    fillers: dict[str, Filler]
    keys: dict[str, Any]
    layout: InputSchema
    identity: Identity

    @classmethod
    def of(cls, products: TowerProducts, options: DataOptions) -> Self:
        fluxes = products.fluxes
        table = products.first.record.table
        last_years = [own.record.filter.thresholds["threshold"].iloc[-1] for own in fluxes.values()]
        threshold = pd.Series(last_years).max()
        keys = products.first.settings.model_dump(mode="json", include=KEPT)
        keys |= {"target": ",".join(fluxes), "ustar": "none" if np.isnan(threshold) else float(threshold)}
        fillers = {name: own.filling.filler for name, own in fluxes.items()}
        identity = Identity.of(table, list(fluxes), np.ones(len(table), dtype=bool))
        return cls(fillers, keys, InputSchema.of(table, options, list(fluxes)), identity)

    def check(self, table: Table, settings: FillOptions) -> None:
        """Refuse what this filler cannot fill."""
        if lacking := [name for name in settings.targets if name not in self.fillers]:
            raise InputError(
                f"The filler is for {', '.join(self.fillers)}, not {', '.join(lacking)}. Change --target."
            )
        if table.named and self.identity.stations and not set(table.series) <= set(self.identity.stations):
            raise InputError(
                f"The filler was fitted at {self.identity.stations[0]}, and this is {table.series[0]}. "
                "Fill it without --filler."
            )
        if settings.events and not any(each.data.events for each in self.fillers.values()):
            raise InputError(
                "The filler was fitted without 'events', so it cannot use any. Fit a new one with them."
            )

    def write_parts(self, folder: Path) -> Manifest:
        first = next(iter(self.fillers.values()))
        if network := first.data.learners.network:
            save_network(network, folder / NETWORK, {})
        return {
            "keys": self.keys,
            "layout": self.layout.model_dump(mode="json"),
            "identity": self.identity.model_dump(mode="json"),
            "fillers": {name: _save(each, folder / name) for name, each in self.fillers.items()},
        }

    @classmethod
    def read_parts(cls, manifest: Manifest, folder: Path) -> Self:
        fillers = {
            name: _load(manifest["fillers"][name], folder / name)
            for name in FLUXES
            if name in manifest["fillers"]
        }
        return cls(
            fillers, manifest["keys"], InputSchema(**manifest["layout"]), Identity(**manifest["identity"])
        )


def _save(filler: Filler, folder: Path) -> dict[str, Any]:
    data = filler.data
    folder.mkdir(parents=True)
    data.weather.assign(flux=data.flux).to_parquet(folder / HISTORY, compression="zstd")
    for name, model in filler.models.items():
        save_model(model, folder / f"{name}.safetensors")
    return {
        "data": {
            "drivers": data.drivers,
            "cut_off": data.cut_off,
            "events": data.events,
            "steps_a_day": data.steps_a_day,
            "sign": data.sign,
        },
        "learners": {"names": data.learners.names, "params": data.learners.params},
        "plain": {"method": filler.method, "kinds": filler.kinds, "noise": filler.noise},
        "weights": filler.weights,
        "growth": filler.calibration.growth,
        "quantiles": filler.calibration.quantiles,
        "errors": vars(filler.errors),
        "scores": filler.scores.to_dict("list"),
        "expected": filler.expected.to_dict(),
    }


def _load(saved: dict[str, Any], folder: Path) -> Filler:
    weather = pd.read_parquet(TowerFiller.required(folder / HISTORY))
    names = saved["learners"]["names"]
    params = saved["learners"]["params"]
    network = None
    if needs_network(names):
        network, _ = load_network(TowerFiller.required(folder.parent / NETWORK))
    learners = Learners(names, params, network)
    return Filler(
        data=FillData(weather.pop("flux").to_numpy(), weather, **saved["data"], learners=learners),
        models={
            name: load_model(model_kind(name), TowerFiller.required(folder / f"{name}.safetensors"))
            for name in params
        },
        weights=np.array(saved["weights"]),
        calibration=Calibration(
            saved["plain"]["method"], np.array(saved["growth"]), np.array(saved["quantiles"])
        ),
        errors=Errors(**{name: np.array(each) for name, each in saved["errors"].items()}),
        scores=pd.DataFrame(saved["scores"]),
        expected=pd.Series(saved["expected"]),
        **saved["plain"],
    )
