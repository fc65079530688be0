"""Whether budgets hold: the u* threshold under small changes, and annual intervals against a known truth."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row
from fluxml.data.options import Site
from fluxml.data.radiation import sunlight
from fluxml.data.simulated.tower import simulate_with_truth
from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.io.read import frame_to_table, read_table
from fluxml.physics.spikes import spikiness
from fluxml.physics.sun import is_light
from fluxml.physics.ustar import Nights
from fluxml.tower.options import FillOptions
from fluxml.tower.products import make_products
from fluxml.tower.record import check_step, prepare_record

YEAR = 17520


def thresholds(bench: Bench, tower: str) -> pd.DataFrame:
    """Each year's by itself, which is the harder case: as it is, and without a random or the spikiest 1 %."""
    table = read_table([bench.real_file(f"towers/{tower}.parquet")])
    flux, light = table.measured("NEE"), sunlight(table, Site())[0]
    spiky = (
        pd.Series(spikiness(flux, is_light(light), check_step(table))).groupby(table.time.year).rank(pct=True)
    )
    dropped = {
        "all": False,
        "random": np.random.default_rng(0).random(len(flux)) < 0.01,
        "spikiest": spiky > 0.99,
    }
    found = {}
    for year in np.unique(table.time.year):
        rows = table.time.year == year
        drivers = [each[rows] for each in (table.values("USTAR"), table.values("TA"), light)]
        versions = {name: np.where(own, np.nan, flux)[rows] for name, own in dropped.items()}
        try:
            found[tower, year] = {
                name: Nights.of(table.time[rows], own, *drivers).change_points("", "").mean(axis=1).iloc[0]
                for name, own in versions.items()
            }
        except InputError:
            continue
    return pd.DataFrame(found).T


def stability(bench: Bench) -> Iterable[Row]:
    towers = pd.read_csv(bench.real_file("tower_sites.csv"))["site"]
    found = pd.concat(thresholds(bench, tower) for tower in towers)
    for name in ("random", "spikiest"):
        steady = ((found[name] / found["all"] - 1).abs() < 0.1).mean()
        work = f"u* moves by under 10% without the {name} 1%"
        yield Row(work, f"{len(found)} site-years", "", f"{steady:.1%}", "95%", bool(steady >= 0.95))
    both = (
        found.rename_axis(["site", "year"])
        .join(
            pd.read_csv(bench.real_file("tower_ustar_oneflux.csv"), index_col=["site", "year"]), how="inner"
        )
        .dropna()
    )
    result = f"median ratio {(both['all'] / both['p50']).median():.2f}, r {both['all'].corr(both['p50']):.2f}"
    inside = f"{both['all'].between(both['p05'], both['p95']).mean():.0%} inside its 5 to 95%"
    yield Row("u* against ONEFlux's", f"{len(both)} site-years", inside, result, "reported", True)


def simulated_year(bench: Bench, tower: str, seed: int) -> pd.Series:
    """The annual sums of a simulated tower with the gaps of a real one's best year, and the `truth`."""
    real = pd.read_parquet(bench.real_file(f"towers/{tower}.parquet"))
    years = real.groupby(real["TIMESTAMP_START"] // 10**8)
    gaps = years.get_group(years["NEE"].count().idxmax())["NEE"].isna().to_numpy()
    raw, truth = simulate_with_truth(365, seed)
    raw.loc[gaps.repeat(round(YEAR / len(gaps)))[:YEAR], "FC"] = -9999
    settings = FillOptions(seed=seed)
    products = make_products(prepare_record(frame_to_table(raw), settings), settings, Executor(bench.threads))
    return pd.Series({**products.sums["annual"].iloc[0], "truth": truth.sum() * 1800 * 12.011e-6})


def measure(bench: Bench) -> Iterable[Row]:
    yield from stability(bench)
    towers = pd.read_csv(bench.real_file("tower_sites.csv"))["site"]
    years = pd.DataFrame([simulated_year(bench, tower, seed) for seed, tower in enumerate(towers)]).dropna(
        subset="NEE"
    )
    held = years["truth"].between(years["lower"], years["upper"])
    work = "annual intervals that hold a simulated truth"
    yield Row(
        work,
        f"{held.sum()} of {len(held)}",
        "",
        f"{held.mean():.0%}",
        "about 90%",
        bool(0.8 <= held.mean() <= 0.97),
    )
