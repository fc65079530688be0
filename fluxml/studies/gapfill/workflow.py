"""The whole of `fluxml gapfill`: read, screen, fill, sum, track and report."""

import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.io.export import write_csv
from fluxml.report.page import write_report
from fluxml.report.sections.gapfill import headline, sections, verdict
from fluxml.report.sections.gapfill_methods import filling_methods
from fluxml.sources.opening import Source, open_source
from fluxml.sources.series import SeriesSources
from fluxml.studies.each import Entry, Leaderboard, for_each
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.outputs import Output, open_output, summary_of, write_summary
from fluxml.studies.run_logging import log_table
from fluxml.system.folders import MODEL, ResultFolder, check_inputs
from fluxml.system.versions import versions
from fluxml.tower.methods import MDS, Learners
from fluxml.tower.products import Products
from fluxml.tower.saving import TowerFiller
from fluxml.tower.whole_tower import Screened, TowerProducts, fill_tower, screen_tower
from fluxml.tracking.filler_folder import load_filler, save_filler
from fluxml.tracking.runs import Registration, Run

EXAMPLE_YEAR = 2021
FITTING_KEYS = {"preset", "method", "learners", "params", "weights"}


@dataclass(frozen=True)
class Filled:
    """`summary` is the content of summary.json, and `table` the annual sums."""

    tower: TowerProducts
    folder: Path
    summary: dict[str, Any]
    table: pd.DataFrame
    unsent: str  # what has not reached the tracking store, if anything

    @property
    def products(self) -> Products:
        """The first flux's."""
        return self.tower.first


@dataclass(frozen=True)
class OpenTower:
    """A tower that has been read and screened, so that all bad input has been refused."""

    source: Table
    settings: Gapfill
    screened: Screened
    filler: TowerFiller | None = None

    @classmethod
    def of(cls, settings: Gapfill, data: Source) -> Self:
        """`data`, or else a year of the simulated tower."""
        Learners.of(settings)
        filler = load_filler(settings.filler) if settings.filler else None
        if filler:
            for key in sorted(FITTING_KEYS & settings.model_fields_set):
                raise InputError(
                    f"A saved filler is not fitted again, so '{key}' cannot be given with --filler."
                )
            settings = Gapfill.parse(filler.keys | settings.model_dump(exclude_unset=True))
        reading = filler.layout if filler and settings.data == Gapfill().data else settings.data
        source = open_source(data, reading, settings.site, "tower")
        if source.name == "simulated-tower" and not (settings.start or settings.end):
            first = pd.Period(year=EXAMPLE_YEAR, month=settings.year_start, freq="M")
            settings = settings.model_copy(update={"start": str(first), "end": str(first + 11)})
        if filler:
            filler.check(source, settings)
        return cls(source, settings, screen_tower(source, settings), filler)

    def fill(self, executor: Executor, progress: Progress = silent) -> TowerProducts:
        return fill_tower(self.screened, executor, progress, self.filler.fillers if self.filler else None)

    @property
    def fits_a_filler(self) -> bool:
        return not self.filler and self.settings.method != MDS

    @property
    def registration(self) -> Registration | None:
        name = "-".join(["gapfill", *self.settings.targets, self.source.name])
        return Registration([name], False, False) if self.fits_a_filler else None

    def run(
        self,
        out: str | Path | None,
        executor: Executor | None,
        progress: Progress = silent,
        started: float = 0,
    ) -> Filled:
        """Fill, write and track."""
        source, settings, started = self.source, self.settings, started or time.perf_counter()
        saved = [
            path for text in (settings.filler, settings.weights) if text for path in _files_at(Path(text))
        ]
        check_inputs(out, saved)
        name = f"gapfill {settings.target} {source.name}"
        with (
            or_local(executor) as executor,
            open_output(out, "gapfill", source.files, "gapfill", name) as output,
        ):
            tower = _fill_and_publish(self, output, executor, progress, started)
            output.run.log_folder(output.folder, None if output.folder.trouble else self.registration)
        return Filled(tower, output.folder.path, output.summary, headline(tower), output.unsent)


def run_gapfill(
    settings: Gapfill,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Filled:
    """Fill `data`, or else a year of the simulated tower."""
    started = time.perf_counter()
    progress("data", 0, 1)
    opened = OpenTower.of(settings, data)
    progress("data", 1, 1)
    return opened.run(out, executor, progress, started)


def fill_each(
    settings: Gapfill,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Leaderboard:
    """Fill every tower by itself. Without `track`, nothing is written."""
    if settings.filler:
        raise InputError("A saved filler belongs to one tower, so --filler cannot be given with --each.")
    Learners.of(settings)
    sources = SeriesSources(data, settings.data, settings.site, "tower")
    work = partial(_one_tower, settings)
    return for_each(work, sources, "gapfill", "RMSE in artificial gaps", out, executor, progress, track)


def write_products(folder: ResultFolder, tower: TowerProducts, opened: OpenTower, started: float) -> None:
    first, source, sentences = tower.first, opened.source, verdict(tower)
    thresholds = max(
        (own.record.filter.thresholds for own in tower.fluxes.values()), key=lambda own: own.count().sum()
    )
    content = {
        "method": first.filling.method,
        "ustar_threshold": None if thresholds.isna().all(axis=None) else thresholds["threshold"].median(),
        "ustar": _by_year(thresholds),
        "unit": first.ledger.unit.name,
        "fluxes": {
            name: {"method": own.filling.method, "unit": own.ledger.unit.name}
            for name, own in tower.fluxes.items()
        },
        "annual": _by_year(tower.sums["annual"].set_index("period")),
        "closure": tower.closure and tower.closure._asdict(),
        "verdict": sentences,
        "notes": [*tower.notes, *filter(None, (own.partitioning for own in tower.fluxes.values()))],
        "simulated": source.simulated,
        "settings": _keys(opened.settings),
    }

    def write(stage: Path) -> None:
        write_csv(tower.filled, stage / "filled.csv")
        tower.fluxnet().to_csv(stage / "fluxnet.csv", index=False, lineterminator="\n")
        write_csv(tower.scores, stage / "scores.csv")
        for period, frame in tower.sums.items():
            write_csv(frame.round(4), stage / f"{period}.csv")
        if opened.fits_a_filler:
            save_filler(TowerFiller.of(tower, opened.settings.data), stage / MODEL)
        parts = [*sections(tower), filling_methods(tower, versions())]
        write_report(stage, f"Gap-filled {', '.join(tower.fluxes)}: {source.name}", sentences, parts)
        timings = {"total": round(time.perf_counter() - started, 2)}
        write_summary(stage, summary_of(source.digest(), content | {"timings": timings}))

    folder.write(write)


def _files_at(path: Path) -> list[Path]:
    return list(path.rglob("*")) if path.is_dir() else [path]


def _keys(settings: Gapfill) -> dict[str, Any]:
    left_out = dict.fromkeys(FITTING_KEYS if settings.filler else [], True)
    return settings.model_dump(mode="json", exclude={"data": {"files"}, **left_out}, exclude_none=True)


def _fill_and_publish(
    opened: OpenTower, output: Output, executor: Executor, progress: Progress, started: float
) -> TowerProducts:
    source = opened.source
    params = {"gapfill": _keys(opened.settings), "resolved": {"drivers": opened.screened[0][0].drivers}}
    output.run.log(params, tags={"fluxml.simulated": str(source.simulated)})
    log_table(output.run, source, source.digest())
    tower = opened.fill(executor, progress)
    write_products(output.folder, tower, opened, started)
    _log_results(output.run, tower)
    return tower


def _one_tower(settings: Gapfill, table: Table, output: Output | None) -> Entry:
    started, opened = time.perf_counter(), OpenTower(table, settings, screen_tower(table, settings))
    tower = (
        _fill_and_publish(opened, output, Executor(), silent, started) if output else opened.fill(Executor())
    )
    first = tower.first
    rows = first.filling.filler.expected.rename_axis("model").reset_index(name="loss")
    chosen, annual = rows["model"] == first.filling.method, first.sums["annual"][first.settings.target]
    rows = rows.assign(
        chosen=chosen, whole_years=annual.count(), mean_annual_sum=annual.mean() * chosen.where(chosen)
    )
    return Entry(rows, opened.registration)


def _by_year(frame: pd.DataFrame) -> dict[str, Any]:
    """As JSON holds it, with null for NaN."""
    return json.loads(frame.to_json(orient="index"))


def _log_results(run: Run, tower: TowerProducts) -> None:
    """The run has the sums and the first flux's chosen method's scores, and a child run has each method's."""
    metrics = _flat(tower.sums["annual"].set_index("period"))
    for flux, products in tower.fluxes.items():
        filler, first = products.filling.filler, products is tower.first
        for method, own in filler.scores.groupby("method", sort=False):
            scores = _flat(own.set_index("gap")) | {"rmse": filler.expected[method]}
            with run.child(str(method) if first else f"{flux} {method}") as child:
                child.log({"method": method, "flux": flux}, scores)
            metrics |= scores if first and method == filler.method else {}
        metrics |= _flat(products.record.filter.thresholds[["threshold"]].dropna().add_prefix("ustar_"))
    if closure := tower.closure:
        metrics |= {f"closure.{name}": value for name, value in closure._asdict().items()}
    tags = {"fluxml.method": tower.first.filling.method, "mlflow.note.content": " ".join(verdict(tower))}
    run.log(metrics=metrics, tags=tags)


def _flat(frame: pd.DataFrame) -> dict[str, float]:
    numbers = frame.select_dtypes("number")
    return {
        f"{name}.{row}".replace("/", "-"): value for name in numbers for row, value in numbers[name].items()
    }
