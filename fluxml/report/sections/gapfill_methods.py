"""A paragraph on the methods of gap-filling, to paste into a paper."""

from collections.abc import Mapping

from fluxml.report.page import Section
from fluxml.report.sections.methods import record_name, software
from fluxml.tower.filling import FOLDS
from fluxml.tower.methods import MDS
from fluxml.tower.whole_tower import TowerProducts


def filling_methods(tower: TowerProducts, versions: Mapping[str, str]) -> Section:
    first = tower.first
    settings = first.settings
    table = first.record.table
    sentences = [
        f"We processed {record_name(table)} from {table.time[0]:%Y-%m-%d} to "
        f"{table.time[-1]:%Y-%m-%d} with {software(versions)}, seed {settings.seed}."
    ]
    for name, own in tower.fluxes.items():
        filler = own.filling.filler
        if own.settings.despike == "auto" and own.settings.flux.despiked:
            sentences.append(f"Spikes in {name} were removed by their double differences.")
        if own.settings.flux.filtered:
            sentences.append(own.record.filter.account)
        method = (
            "marginal distribution sampling (MDS)"
            if filler.method == MDS
            else f"fluxml's method '{filler.method}'"
        )
        tried = f", chosen among {', '.join(filler.expected.index)}" if len(filler.expected) > 1 else ""
        sentences.append(f"Gaps in {name} were filled with {method}{tried}.")
        if own.ledger.parts:
            sentences.append(f"{name} was partitioned by the night-time and the daytime method.")
    sentences.append(
        f"Errors were measured on artificial gaps in {FOLDS} rounds. The 90 % intervals of sums combine the errors of "
        "filling, the random error of measurement, the disagreement among methods and that among u* scenarios."
    )
    return Section("Methods, for a paper", [" ".join(sentences)])
