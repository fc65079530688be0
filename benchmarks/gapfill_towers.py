"""Gap-filling at the towers that the network has never seen, on gaps that are hidden from all of it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row
from fluxml.data.table import Table
from fluxml.execution.executor import Executor
from fluxml.io.read import read_table
from fluxml.tower.options import FillOptions
from fluxml.tower.products import make_products
from fluxml.tower.record import prepare_record

TOWERS = ["CA-SF2", "US-Bar", "US-Me6", "US-MMS", "US-Myb", "US-xNG", "CA-SF1", "US-xBR", "US-Me1", "US-Tw4"]
GAPS = ["half-hours", "days", "10 days", "30 days"]
UNSCREENED = FillOptions(ustar="none", despike="none")


def screened_year(bench: Bench, tower: str) -> tuple[Table, np.ndarray]:
    """The tower's year with most values, and those that pass the screening."""
    table = read_table([bench.real_file(f"towers/{tower}.parquet")])
    year = str(pd.Series(table.measured("NEE")).groupby(table.time.year).count().idxmax())
    record = prepare_record(table, FillOptions(start=year, end=year))
    return record.table, record.flux


def hidden_gaps(tower: str, table: Table) -> np.ndarray:
    """Each step's place in `GAPS`, or -1: 5 % of the steps, 20 days, four times 10 days and twice 30."""
    rng, day = np.random.default_rng(TOWERS.index(tower)), round(86400 / table.step_seconds)
    gaps = np.where(rng.random((len(table) // day, day)) < 0.05, 0, -1)
    gaps[rng.choice(len(gaps), 20, replace=False)] = 1
    for part, kind in enumerate(np.roll([2, 2, 3] * 2, rng.integers(3))):
        gaps[60 * part + rng.integers(5, 25) :][: 10 if kind == 2 else 30] = kind
    return gaps.ravel()


def errors_at(bench: Bench, tower: str) -> tuple[pd.DataFrame, list[bool]]:
    """The errors at the hidden values, and whether each 30-day gap's sum is inside its interval."""
    table, truth = screened_year(bench, tower)
    gaps, date = hidden_gaps(tower, table), pd.factorize(table.time.normalize())[0]
    table = table.with_variable("NEE", np.where(gaps < 0, truth, np.nan), table.variables["NEE"])
    products = make_products(prepare_record(table, UNSCREENED), UNSCREENED, Executor(bench.threads))
    filling, ledger = products.filling, products.ledger
    values = filling.rivals.assign(**{filling.method: filling.rows["value"]}, default=filling.rows["value"])
    errors = values[["mds", "pretrained", "default"]].sub(truth, axis=0)
    errors = errors.assign(gap=gaps, date=date, half=filling.rows["half"], tower=tower)[gaps >= 0].dropna()
    held = []
    for _, own in errors[errors["gap"] == 3].groupby(lambda row: date[row] // 60):
        rows = filling.rows.loc[own.index].reindex(filling.rows.index)
        variance = ledger.errors.running_variance(rows, date, np.zeros(date[-1] + 1))[-1]
        variance += (ledger.rivals.loc[own.index].sum() ** 2).mean()
        held.append(bool(abs(own["default"].sum()) <= 1.645 * variance**0.5))
    return errors, held


def shares_of_mds(errors: pd.DataFrame, methods: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The RMSE by kind of gap, and that of daily means in whole hidden days: means over towers of shares of MDS's."""

    def shares(own: pd.DataFrame, by: list[str]) -> pd.DataFrame:
        rmse = (own[methods] ** 2).groupby([own[name] for name in by]).mean() ** 0.5
        return rmse.div(rmse["mds"], axis=0)

    days = errors[errors["gap"] > 0].groupby(["tower", "date"])
    daily = days[methods].mean()[days.size() >= 12].reset_index()
    return shares(errors, ["tower", "gap"]).groupby("gap").mean(), shares(daily, ["tower"]).mean()


def measure(bench: Bench) -> Iterable[Row]:
    parts, held = zip(*(errors_at(bench, tower) for tower in TOWERS), strict=True)
    yield from summarise(pd.concat(parts), np.concatenate(held))


def summarise(errors: pd.DataFrame, held: np.ndarray) -> Iterable[Row]:
    steps, daily = shares_of_mds(errors, ["mds", "pretrained", "default"])
    for method in ("pretrained", "default"):
        yield Row(
            f"{method}, RMSE as a share of MDS's in {', '.join(GAPS)}",
            ", ".join(f"{share:.3f}" for share in steps[method]),
            "",
            f"daily means {daily[method]:.3f}",
            "daily means 0.75",
            bool(daily[method] <= 0.75),
        )
    inside = errors["default"].abs() <= errors["half"]
    by_gap = ", ".join(f"{share:.1%}" for share in inside.groupby(errors["gap"]).mean())
    met = bool(0.87 <= inside.mean() <= 0.93)
    yield Row("inside the 90% intervals", by_gap, "", f"{inside.mean():.1%}", "87% to 93%", met)
    yield Row(
        "30-day sums inside theirs",
        f"{held.sum()} of {len(held)}",
        "",
        f"{held.mean():.0%}",
        "85%",
        bool(held.mean() >= 0.85),
    )
