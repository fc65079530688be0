"""The whole of `fluxml gapfill`: read, screen, fill, sum, track and report."""

import json
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.data.table import Table
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.folders import ResultFolder
from fluxml.io.export import write_csv
from fluxml.report.page import write_report
from fluxml.report.sections.gapfill import readable, sections, verdict
from fluxml.studies.each import Entry, Leaderboard, for_each
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.outputs import Output, open_output, summary_of, write_summary
from fluxml.studies.series_sources import SeriesSources
from fluxml.studies.sources import Source, open_source
from fluxml.tower.methods import learner_params
from fluxml.tower.options import FillOptions
from fluxml.tower.products import Products, make_products
from fluxml.tower.record import TowerRecord, prepare_record
from fluxml.tracking.runs import Run

EXAMPLE_YEAR = "2021"


@dataclass(frozen=True)
class Filled:
    """`summary` is the content of summary.json, and `table` the annual sums."""

    products: Products
    folder: Path
    summary: dict[str, Any]
    table: pd.DataFrame
    unsent: str  # what has not reached the tracking store, if anything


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
    source, settings = open_tower(settings, data)
    record = prepare_record(source, settings)
    progress("data", 1, 1)
    name = f"gapfill {settings.target} {source.name}"
    with or_local(executor) as executor, open_output(out, "gapfill", source.files, "gapfill", name) as output:
        products = _fill_and_publish(record, source, settings, output, executor, progress, started)
        output.run.log_folder(output.folder)
    return Filled(
        products, output.folder.path, output.summary, readable(products.sums["annual"]), output.unsent
    )


def fill_each(
    settings: Gapfill,
    data: Source = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Leaderboard:
    """Fill every tower by itself. Without `track`, nothing is written."""
    learner_params(settings)
    sources = SeriesSources(data, settings.data, settings.site, "tower")
    work = partial(_one_tower, settings)
    return for_each(work, sources, "gapfill", "RMSE in artificial gaps", out, executor, progress, track)


def open_tower(settings: Gapfill, data: Source) -> tuple[Table, Gapfill]:
    learner_params(settings)
    source = open_source(data, settings.data, settings.site, "tower")
    if source.name == "simulated-tower" and not (settings.start or settings.end):
        settings = settings.model_copy(update={"end": EXAMPLE_YEAR})
    return source, settings


def write_products(folder: ResultFolder, products: Products, source: Table, started: float) -> None:
    record, sums, settings = products.record, products.sums, products.settings
    sentences, thresholds = verdict(products, sums["annual"]), record.filter.thresholds
    content = {
        "method": products.filling.method,
        "ustar_threshold": None if thresholds.isna().all(axis=None) else thresholds["threshold"].median(),
        "ustar": _by_year(thresholds),
        "unit": products.ledger.unit.name,
        "annual": _by_year(sums["annual"].set_index("period")),
        "verdict": sentences,
        "notes": [*record.table.notes, *filter(None, [products.partitioning])],
        "simulated": source.simulated,
        "settings": _keys(settings),
    }

    def write(stage: Path) -> None:
        write_csv(products.filled, stage / "filled.csv")
        write_csv(products.filling.scores, stage / "scores.csv")
        for period, frame in sums.items():
            write_csv(frame.round(4), stage / f"{period}.csv")
        write_report(
            stage, f"Gap-filled {settings.target}: {source.name}", sentences, sections(products, sums)
        )
        timings = {"total": round(time.perf_counter() - started, 2)}
        write_summary(stage, summary_of(source.digest(), content | {"timings": timings}))

    folder.write(write)


def _keys(settings: FillOptions) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude={"data": {"files"}}, exclude_none=True)


def _fill_and_publish(
    record: TowerRecord,
    source: Table,
    settings: Gapfill,
    output: Output,
    executor: Executor,
    progress: Progress,
    started: float,
) -> Products:
    params = {"gapfill": _keys(settings), "resolved": {"drivers": record.drivers}}
    output.run.log(params, tags={"fluxml.simulated": str(source.simulated)})
    output.run.log_data(source.name, source.digest())
    products = make_products(record, settings, executor, progress)
    write_products(output.folder, products, source, started)
    _log_results(output.run, products, products.sums["annual"], verdict(products, products.sums["annual"]))
    return products


def _one_tower(settings: Gapfill, table: Table, output: Output | None) -> Entry:
    started, record = time.perf_counter(), prepare_record(table, settings)
    if output:
        products = _fill_and_publish(record, table, settings, output, Executor(), silent, started)
    else:
        products = make_products(record, settings, Executor())
    rows = products.filling.expected.rename_axis("model").reset_index(name="loss")
    chosen, annual = rows["model"] == products.filling.method, products.sums["annual"][settings.target]
    return Entry(
        rows.assign(
            chosen=chosen, whole_years=annual.count(), mean_annual_sum=annual.mean() * chosen.where(chosen)
        )
    )


def _by_year(frame: pd.DataFrame) -> dict[str, Any]:
    """As JSON holds it, with null for NaN."""
    return json.loads(frame.to_json(orient="index"))


def _log_results(run: Run, products: Products, annual: pd.DataFrame, sentences: list[str]) -> None:
    """The run has the sums and the chosen method's scores, and a child run has each method's."""
    filling, scores = products.filling, {}
    for method, own in filling.scores.groupby("method", sort=False):
        scores[method] = _flat(own.set_index("gap")) | {"rmse": filling.expected[method]}
        with run.child(method) as child:
            child.log({"method": method}, scores[method])
    thresholds = products.record.filter.thresholds[["threshold"]].add_prefix("ustar_")
    run.log(
        metrics=scores[filling.method] | _flat(annual.set_index("period")) | _flat(thresholds),
        tags={"fluxml.method": filling.method, "mlflow.note.content": " ".join(sentences)},
    )


def _flat(frame: pd.DataFrame) -> dict[str, float]:
    numbers = frame.select_dtypes("number")
    return {f"{name}.{row}": value for name in numbers for row, value in numbers[name].items()}
