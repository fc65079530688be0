"""Writing a filled tower's products and its report, and logging its sums and scores."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from fluxml.data.table import Table
from fluxml.io.export import write_csv
from fluxml.report.page import write_report
from fluxml.report.sections.gapfill import sections, verdict
from fluxml.report.sections.gapfill_methods import filling_methods
from fluxml.system.versions import versions
from fluxml.tower.whole_tower import TowerProducts
from fluxml.tracking.runs import Run


def write_products(folder: Path, tower: TowerProducts, source: Table) -> dict[str, Any]:
    """Returns the content of the summary."""
    sentences = verdict(tower)
    write_csv(tower.filled, folder / "filled.csv")
    tower.fluxnet().to_csv(folder / "fluxnet.csv", index=False, lineterminator="\n")
    write_csv(tower.scores, folder / "scores.csv")
    for period, frame in tower.sums.items():
        write_csv(frame.round(4), folder / f"{period}.csv")
    parts = [*sections(tower), filling_methods(tower, versions())]
    write_report(folder, f"Gap-filled {', '.join(tower.fluxes)}: {source.name}", sentences, parts)

    of_each_flux = [own.record.filter.thresholds for own in tower.fluxes.values()]
    thresholds = max(of_each_flux, key=lambda own: own.count().sum())
    return {
        "method": tower.first.filling.method,
        "ustar_threshold": None if thresholds.isna().all(axis=None) else thresholds["threshold"].median(),
        "ustar": _by_year(thresholds),
        "unit": tower.first.ledger.unit.name,
        "fluxes": {
            name: {"method": own.filling.method, "unit": own.ledger.unit.name}
            for name, own in tower.fluxes.items()
        },
        "annual": _by_year(tower.sums["annual"].set_index("period")),
        "closure": tower.closure and tower.closure._asdict(),
        "verdict": sentences,
        "notes": [*tower.notes, *filter(None, (own.partitioning for own in tower.fluxes.values()))],
        "simulated": source.simulated,
    }


def _by_year(frame: pd.DataFrame) -> dict[str, Any]:
    """As JSON holds it, with null for NaN."""
    return json.loads(frame.to_json(orient="index"))


def log_products(run: Run, tower: TowerProducts) -> None:
    """The run has the sums and the first flux's chosen method's scores, and a child run has each method's."""
    metrics = _flat(tower.sums["annual"].set_index("period"))
    for flux, products in tower.fluxes.items():
        filler = products.filling.filler
        first = products is tower.first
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
