"""`fluxml gapfill`: screen a tower's record, fill it and sum it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.execution.progress import Progress
from fluxml.sources.opening import Source, open_source
from fluxml.studies.command import Command, Context, Reading
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.gapfill.publishing import log_products, write_products
from fluxml.studies.run_logging import log_table
from fluxml.system.folders import MODEL
from fluxml.tower.methods import MDS, Learners
from fluxml.tower.saving import TowerFiller
from fluxml.tower.whole_tower import Screened, TowerProducts, fill_tower, screen_tower
from fluxml.tracking.filler_folder import load_filler, save_filler
from fluxml.tracking.handover import Registration

EXAMPLE_YEAR = 2021
FITTING_KEYS = {"preset", "method", "learners", "params", "weights"}


@dataclass(frozen=True)
class ScreenedTower:
    source: Table
    settings: Gapfill
    screened: Screened


@dataclass(frozen=True)
class Filled:
    source: Table
    settings: Gapfill
    tower: TowerProducts


class GapfillCommand(Command[Table, ScreenedTower, Filled]):
    name = "gapfill"
    loss = "RMSE in artificial gaps"
    outputs: ClassVar[list[str]] = [
        "report.html",
        *(f"{name}.csv" for name in ("filled", "fluxnet", "scores", "daily", "monthly", "annual")),
    ]
    settings: Gapfill

    def __init__(self, settings: Gapfill, each: bool = False) -> None:
        if each and settings.filler:
            raise InputError("A saved filler belongs to one tower, so --filler cannot be given with --each.")
        Learners.of(settings)
        self.filler = load_filler(settings.filler) if settings.filler else None
        if self.filler:
            if given := FITTING_KEYS & settings.model_fields_set:
                raise InputError(
                    f"A saved filler is not fitted again, so '{min(given)}' cannot be given with --filler."
                )
            settings = Gapfill.parse(self.filler.keys | settings.model_dump(exclude_unset=True))
        super().__init__(settings)
        self.fits_a_filler = not self.filler and settings.method != MDS

    @property
    def reading(self) -> Reading:
        return Reading(self.settings.data, self.settings.site, "tower")

    @property
    def other_inputs(self) -> list[Path]:
        named = [Path(text) for text in (self.settings.filler, self.settings.weights) if text]
        return [file for path in named for file in (path.rglob("*") if path.is_dir() else [path])]

    def read(self, source: Source, progress: Progress) -> Table:
        if self.filler and self.settings.data == Gapfill().data:
            return open_source(source, self.filler.layout, self.settings.site, "tower")
        return super().read(source, progress)

    def prepare(self, data: Table, context: Context) -> ScreenedTower:
        settings = self.settings
        if data.name == "simulated-tower" and not (settings.start or settings.end):
            first = pd.Period(year=EXAMPLE_YEAR, month=settings.year_start, freq="M")
            settings = settings.model_copy(update={"start": str(first), "end": str(first + 11)})
        if self.filler:
            self.filler.check(data, settings)
        return ScreenedTower(data, settings, screen_tower(data, settings))

    def compute(self, prepared: ScreenedTower, context: Context) -> Filled:
        source = prepared.source
        record, _ = prepared.screened[0]
        params = {"gapfill": _keys(prepared.settings), "resolved": {"drivers": record.drivers}}
        context.run.log(params, tags={"fluxml.simulated": str(source.simulated)})
        log_table(context.run, source, source.digest())
        fillers = self.filler.fillers if self.filler else None
        return Filled(
            source,
            prepared.settings,
            fill_tower(prepared.screened, context.executor, context.progress, fillers),
        )

    def write(self, results: Filled, folder: Path, context: Context) -> dict[str, Any]:
        summary = write_products(folder, results.tower, results.source)
        if self.fits_a_filler:
            save_filler(TowerFiller.of(results.tower, results.settings.data), folder / MODEL)
        log_products(context.run, results.tower)
        return summary | {"settings": _keys(results.settings)}

    def title(self, data: Table, prepared: ScreenedTower) -> str:
        return f"gapfill {self.settings.target} {data.name}"

    def fingerprint(self, prepared: ScreenedTower) -> Any:
        return [file.read_bytes() for file in self.other_inputs if file.is_file()]

    def registration(self, prepared: ScreenedTower, series: str = "") -> Registration | None:
        name = "-".join(["gapfill", *self.settings.targets, prepared.source.name])
        return Registration([name]) if self.fits_a_filler else None

    def entries(self, results: Filled) -> pd.DataFrame:
        first = results.tower.first
        rows = first.filling.filler.expected.rename_axis("model").reset_index(name="loss")
        chosen = rows["model"] == first.filling.method
        annual = first.sums["annual"][first.settings.target]
        return rows.assign(
            chosen=chosen, whole_years=annual.count(), mean_annual_sum=annual.mean() * chosen.where(chosen)
        )


def _keys(settings: Gapfill) -> dict[str, Any]:
    left_out = dict.fromkeys(FITTING_KEYS if settings.filler else [], True)
    return settings.model_dump(mode="json", exclude={"data": {"files"}, **left_out}, exclude_none=True)
