"""How often `fluxml monitor` finds a planted fault, and how often it stays quiet without one.

The towers are the forests with twelve years of data. A model of NEE from TA and SW_IN gets the first four, and each
later year is monitored by itself. A fault grows evenly from nothing at the start of a year to its size at the end.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

import fluxml
from benchmarks.harness import Bench, Row
from fluxml.data.table import Table
from fluxml.evaluation.card import ModelCard
from fluxml.evaluation.new_rows import SavedModel, Watch

STUDY = {"models": ["boosting"], "inputs": ["TA", "SW_IN"], "repeats": 1, "history": 1}
SMALL = {"boosting": {"trees": 100, "learning_rate": 0.1}}
FAULTS = {
    "TA reads up to 10 °C high": ("TA", lambda values, share: values + 10 * share),
    "SW_IN loses up to 40 %": ("SW_IN", lambda values, share: values * (1 - 0.4 * share)),
    "NEE reads up to 5 µmol m⁻² s⁻¹ high": ("NEE", lambda values, share: values + 5 * share),
}
FAULTY_YEARS = 2  # of each tower


def measure(bench: Bench) -> Iterable[Row]:
    sites = pd.read_csv(bench.real_file("tower_sites.csv"))
    forests = sites["site"][sites["igbp"].isin(["ENF", "DBF", "MF"]) & (sites["last"] - sites["first"] >= 11)]
    quiet, found = {}, {name: [] for name in FAULTS}
    for site in forests:
        model, years = _model_and_years(bench, site)
        quiet[site] = [not Watch.of(model, year).drifted for year in years]
        for name, (variable, fault) in FAULTS.items():
            for year in years[:FAULTY_YEARS]:
                values = fault(year.values(variable), year.time.day_of_year.to_numpy() / 366)
                findings = Watch.of(model, _with(year, variable, values)).findings
                found[name].append(variable in set(findings["variable"]))
    each = ", ".join(f"{site} {sum(own)}/{len(own)}" for site, own in quiet.items())
    yield _row("quiet in unchanged years", [year for own in quiet.values() for year in own], each)
    for name, outcomes in found.items():
        yield _row(f"finds that {name}", outcomes)

    model, years = _model_and_years(bench, "US-Ne1")
    wheat = fluxml.read(bench.real_file("towers/US-ARM.parquet")).frame.set_index("time")["NEE"]
    swapped = [_with(year, "NEE", wheat.reindex(year.time).to_numpy()) for year in years]
    yield _row("quiet at the maize of US-Ne1", [not Watch.of(model, year).drifted for year in years])
    outcomes = ["NEE" in set(Watch.of(model, year).findings["variable"]) for year in swapped]
    yield _row("finds US-ARM's crops in its place", outcomes)


def _model_and_years(bench: Bench, site: str) -> tuple[SavedModel, list[Table]]:
    table = fluxml.read(bench.real_file(f"towers/{site}.parquet"))
    year, first = table.time.year, table.time.min().year
    results = fluxml.run("nee", table.select(year < first + 4), params=SMALL, track=False, **STUDY).results
    later = np.unique(year[(year >= first + 4) & np.isfinite(table.measured("NEE"))])
    return SavedModel.of(results.predictor(), ModelCard.of(results)), [table.select(year == y) for y in later]


def _with(table: Table, name: str, values: np.ndarray) -> Table:
    return replace(table, frame=table.frame.assign(**{name: values}))


def _row(work: str, outcomes: list[bool], detail: str = "") -> Row:
    share = float(np.mean(outcomes))
    return Row(
        work,
        f"{sum(outcomes)} of {len(outcomes)} years",
        detail,
        f"{share:.0%}",
        "at least 90 %",
        share >= 0.9,
    )
