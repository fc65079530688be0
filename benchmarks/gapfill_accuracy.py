"""The default gap-filling against MDS and an untuned LightGBM, on gaps that are hidden from all of it."""

from collections.abc import Iterable

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row
from fluxml.data.table import Table
from fluxml.execution.executor import Executor
from fluxml.io.read import read_table
from fluxml.physics.ustar import too_calm
from fluxml.studies.gapfill.config import Gapfill
from fluxml.tower.methods import FillData
from fluxml.tower.products import make_products
from fluxml.tower.record import prepare_record

SITES = {
    "US-Tw3 2017": ("flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz", "2017"),
    "US-Me2 2007": ("flux/US-Me2_2004-2007.csv.gz", "2007"),
}
GAPS = ["half-hours", "days", "10 days"]
ROUNDS, SEED, DAY = 3, 2024, 48


def hidden_gaps(days: int, turn: int) -> np.ndarray:
    """Each step's place in `GAPS`, or -1: 5 % of the half-hours, 25 days, and 10 days in every 60."""
    rng = np.random.default_rng([SEED, turn])
    gaps = np.where(rng.random((days, DAY)) < 0.05, 0, -1)
    gaps[rng.choice(days, 25, replace=False)] = 1
    for start in range(turn * 60 // ROUNDS, days - 19, 60):
        gaps[start + rng.integers(10) :][:10] = 2
    return gaps.ravel()


def one_round(table: Table, year: str, turn: int, executor: Executor) -> tuple[pd.DataFrame, float]:
    """The errors at the hidden values that pass the u* filter, and the SD that is claimed for their sum."""
    within, flux = table.time.year == int(year), table.measured("NEE").copy()
    gaps, truth = hidden_gaps(within.sum() // DAY, turn), flux[within]
    flux[within] = np.where(gaps < 0, truth, np.nan)
    settings = Gapfill(start=year, end=year)
    record = prepare_record(table.with_variable("NEE", flux, table.variables["NEE"]), settings)
    products = make_products(record, settings, executor)

    time, known = record.table.time, np.isfinite(record.flux)
    x = np.column_stack([record.weather[record.drivers], time.day_of_year, time.hour + time.minute / 60])
    rival = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(x[known], record.flux[known]))
    rows, screen = products.filling.rows, record.filter
    filled = {
        "fluxml": rows["value"],
        "MDS": FillData.of(record, settings).sampled(record.flux).values,
        "LightGBM": rival.predict(x),
    }
    errors = pd.DataFrame(filled).sub(truth, axis=0).assign(gap=gaps, half=rows["half"], turn=turn)
    scored = (gaps >= 0) & errors.notna().all(axis=1)
    if np.isfinite(threshold := screen.thresholds["threshold"].iloc[0]):
        scored &= ~too_calm(screen.ustar, screen.radiation, threshold)
    date = np.arange(len(rows)) // DAY
    variance = products.ledger.errors.running_variance(rows.where(scored), date, np.zeros(date[-1] + 1))
    return errors[scored], variance[-1] ** 0.5


def summarise(site: str, rounds: list[tuple[pd.DataFrame, float]]) -> Iterable[Row]:
    errors, methods = pd.concat(each for each, _ in rounds), ["fluxml", "MDS", "LightGBM"]
    rmse = (errors[methods] ** 2).groupby(errors["gap"]).mean() ** 0.5
    inside = errors["fluxml"].abs() <= errors["half"]

    def listed(values: Iterable[float], form: str = ".2f") -> str:
        return ", ".join(format(value, form) for value in values)

    gain = 1 - (rmse["fluxml"] / rmse["MDS"]).mean()
    work = f"{site}, RMSE in {', '.join(GAPS)}"
    yield Row(
        work,
        listed(rmse["fluxml"]),
        f"MDS {listed(rmse['MDS'])}",
        f"{gain:.1%} lower",
        "25% lower",
        bool(gain >= 0.25),
    )
    ratios = rmse["fluxml"] / rmse["LightGBM"]
    beside = f"LightGBM {listed(rmse['LightGBM'])}"
    yield Row(
        work, listed(rmse["fluxml"]), beside, f"ratios {listed(ratios)}", "1 or less", bool(ratios.max() <= 1)
    )
    by_gap, met = listed(inside.groupby(errors["gap"]).mean(), ".1%"), bool(0.86 <= inside.mean() <= 0.94)
    yield Row(f"{site}, inside the 90% intervals", by_gap, "", f"{inside.mean():.1%}", "86% to 94%", met)
    grams = 12.011e-6 * 1800
    sums = grams * errors.groupby("turn")[methods].sum()
    typical = (sums**2).mean() ** 0.5
    yield Row(
        f"{site}, error of the annual sum in each round, gC m-2",
        listed(sums["fluxml"], "+.1f"),
        f"MDS {listed(sums['MDS'], '+.1f')}",
        f"root mean square {typical['fluxml']:.1f} against {typical['MDS']:.1f}",
        "reported",
        True,
        f"claimed SD {listed((grams * sd for _, sd in rounds), '.1f')}",
    )


def measure(bench: Bench) -> Iterable[Row]:
    executor = Executor(bench.threads)
    for site, (file, year) in SITES.items():
        table = read_table([bench.real_file(file)])
        yield from summarise(site, [one_round(table, year, turn, executor) for turn in range(ROUNDS)])
