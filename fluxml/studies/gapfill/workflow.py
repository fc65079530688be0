"""The whole of `fluxml gapfill`: read, screen, fill, sum, track and report."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.io.export import write_csv
from fluxml.report.page import write_report
from fluxml.report.sections.gapfill import readable, sections, verdict
from fluxml.studies.gapfill.config import Gapfill
from fluxml.studies.outputs import open_output, summary_of, write_summary
from fluxml.studies.sources import read_source
from fluxml.tower.methods import learner_params
from fluxml.tower.products import Products, make_products
from fluxml.tower.record import prepare_record
from fluxml.tracking.runs import Run

EXAMPLE_YEAR = "2021"
PERIODS = {"daily": "D", "monthly": "M", "annual": "Y"}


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
    data: Sequence[str | Path] = (),
    out: str | Path | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Filled:
    """Fill the files `data`, or else a year of the simulated tower."""
    started = time.perf_counter()
    learner_params(settings)
    progress("data", 0, 1)
    source = read_source(data, settings.data, settings.site, "tower")
    if not (data or settings.data.files or settings.start or settings.end):
        settings = settings.model_copy(update={"end": EXAMPLE_YEAR})
    record, digest = prepare_record(source, settings), source.digest()
    progress("data", 1, 1)
    name = f"gapfill {settings.target} {source.name}"
    with or_local(executor) as executor, open_output(out, "gapfill", source.files, "gapfill", name) as output:
        run = output.run
        keys = settings.model_dump(mode="json", exclude={"data": {"files"}}, exclude_none=True)
        run.log(
            {"gapfill": keys, "resolved": {"drivers": record.drivers}},
            tags={"fluxml.simulated": str(source.simulated)},
        )
        run.log_data(source.name, digest)
        products = make_products(record, settings, executor, progress)
        sums = {name: products.ledger.sums(frequency) for name, frequency in PERIODS.items()}
        sentences = verdict(products, sums["annual"])
        thresholds = record.filter.thresholds
        content = {
            "method": products.filling.method,
            "ustar_threshold": None if thresholds.isna().all(axis=None) else thresholds["threshold"].median(),
            "ustar": _by_year(thresholds),
            "unit": products.ledger.unit.name,
            "annual": _by_year(sums["annual"].set_index("period")),
            "verdict": sentences,
            "notes": [*record.table.notes, *filter(None, [products.partitioning])],
            "simulated": source.simulated,
            "settings": keys,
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
            write_summary(stage, summary_of(digest, content | {"timings": timings}))

        output.folder.write(write)
        _log_results(run, products, sums["annual"], sentences)
        run.log_folder(output.folder)
    return Filled(products, output.folder.path, output.summary, readable(sums["annual"]), output.unsent)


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
