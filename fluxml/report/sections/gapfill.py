"""The words, tables and figures of a gap-filling report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fluxml.physics.ustar import MIN_SEASON, bin_means
from fluxml.report.figures import gapfill as draw
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.tower.filling import FOLDS
from fluxml.tower.gaps import KINDS
from fluxml.tower.methods import MDS
from fluxml.tower.products import Products

Sums = Mapping[str, pd.DataFrame]  # "daily", "monthly" and "annual"


def verdict(products: Products, annual: pd.DataFrame) -> list[str]:
    record, filling, target, unit = (
        products.record,
        products.filling,
        products.settings.target,
        products.ledger.unit,
    )
    sentences = []
    for year in annual.to_dict("records"):
        if year["complete"]:
            state = {"sink": ": a sink", "source": ": a source"}.get(year.get("balance", ""), "")
            sentences.append(
                f"{target} in {year['period']} was {year[target]:,.0f} {unit.name} (90 % interval "
                f"{year['lower']:,.0f} to {year['upper']:,.0f}){state}."
            )
        else:
            share = np.floor(1000 * year["covered_share"]) / 10
            sentences.append(
                f"{year['period']} is incomplete and has no budget: {share:g} % of it has values."
            )
    sentences = [" ".join(sentences)]
    if record.table.simulated:
        sentences.append("The data is simulated. Name a file to fill your own.")
    flag, error = filling.rows["flag"], filling.expected[filling.method]
    how = f"{(flag > 0).mean():.0%} of the steps were filled with {filling.method}".replace("%", " %")
    if filling.method != MDS:
        rivals = f", against {filling.expected[MDS]:.3g} for MDS"
    else:
        rivals = ", and no learner did better" if len(filling.expected) > 1 else ""
    sentences.append(f"{how}. Its RMSE on artificial gaps like this site's is {error:.3g}{rivals}.")
    if flag.isna().any():
        sentences.append(
            f"{flag.isna().sum():,} steps lie in gaps too long to fill credibly, and stay empty."
        )
    return [*sentences, record.filter.account]


def readable(sums: pd.DataFrame) -> pd.DataFrame:
    """Sums for people: without empty columns, and with shares in per cent."""
    shares = {f"{name} %": 100 * sums[f"{name}_share"] for name in ("measured", "covered")}
    shown = sums.drop(columns=["complete", "measured_share", "covered_share"]).assign(**shares)
    return shown.dropna(axis=1, how="all").rename(columns={"sd_filling": "SD filling", "sd_ustar": "SD u*"})


def sections(products: Products, sums: Sums) -> list[Section]:
    return [
        _budget(products, sums),
        _fluxes(products),
        _methods(products),
        _turbulence(products),
        _data(products),
    ]


def _budget(products: Products, sums: Sums) -> Section:
    target, unit = products.settings.target, products.ledger.unit.name
    label = f"{target} ({unit})"
    text = [
        "The 90 % intervals hold the error of the filling, with the autocorrelation that it shows in artificial "
        "gaps, the random error of the measured values, and the u* scenarios if the threshold was estimated. They "
        "hold no systematic error of the measurement itself. A period that lacks any step has no sum; 'partial' "
        "is the sum of the steps that it has, and is never scaled up.",
        f"{target}_F_MDS is the sum that MDS gives." if products.filling.method != MDS else "",
        products.partitioning,
    ]
    running = products.ledger.running("Y")
    figures = [
        Figure.of(
            "cumulative",
            f"{target} summed from the start of each year, with its 90 % band. An incomplete year is grey.",
            draw.cumulative,
            *(running, sums["annual"]["complete"], target, f"Cumulative {label}"),
        )
    ]
    if sums["monthly"]["complete"].any():
        caption = "The sums of complete months, with their 90 % intervals."
        figures.append(Figure.of("months", caption, draw.months, sums["monthly"], target, label))
    tables = [
        ReportTable(name, f"{name.capitalize()} sums, in {unit}.", readable(sums[name]))
        for name in ("annual", "monthly")
    ]
    return Section("Budget", list(filter(None, text)), tables, figures)


def _fluxes(products: Products) -> Section:
    target, filled = products.settings.target, products.filled.set_index("time")
    versions = {"Before: measured and filtered": filled[target], "After: filled": filled[f"{target}_F"]}
    rows = products.filling.rows
    kinds = rows["kind"].map(dict(enumerate(kind.name for kind in KINDS)))
    lengths = [kind.longest for kind in KINDS]
    gaps = pd.DataFrame(
        {
            "gap": [kind.name for kind in KINDS],
            "up to": [f"{days:g} days" if days >= 1 else f"{24 * days:g} hours" for days in lengths],
        }
    )
    gaps["steps filled"] = gaps["gap"].map(kinds.value_counts()).fillna(0).astype(int)
    gaps["without radiation"] = gaps["gap"].map(rows["guessed"].groupby(kinds).sum()).fillna(0).astype(int)
    label = products.record.table.label(target)
    figure = Figure.of(
        "fingerprints", "Every step of the record. Dark grey is empty.", draw.fingerprints, versions, label
    )
    return Section("Gaps", [], [ReportTable("gaps", "The site's own gaps.", gaps)], [figure])


def _methods(products: Products) -> Section:
    filling, label = products.filling, products.record.table.label(products.settings.target)
    text = (
        f"Measured values were hidden in artificial gaps, in {FOLDS} rounds, and filled by methods that had not seen "
        "them. The blend's weights and the intervals that are judged in one round come from the other rounds."
    )
    errors = filling.scores.pivot_table("rmse", "method", "gap", sort=False)
    errors = errors.assign(**{"this site's gaps": filling.expected}).reset_index()
    caption = (
        f"RMSE of {label} by the length of the gap. The last column weighs the lengths as the real gaps do."
    )
    figure = Figure.of(
        "errors",
        "Error and coverage against the length of the gap.",
        draw.errors_by_gap,
        filling.scores,
        filling.method,
        label,
    )
    return Section("Methods", [text], [ReportTable("errors", caption, errors)], [figure])


def _turbulence(products: Products) -> Section:
    screen, record = products.record.filter, products.record
    removed = int((np.isfinite(screen.unfiltered) & np.isnan(record.flux)).sum())
    text = [f"{screen.account} {removed:,} measured values were removed." if removed else screen.account]
    if screen.nights is None:
        return Section("u* filter", text)
    seasons, figures = screen.nights.by_season(), []
    for year, thresholds in screen.thresholds.iterrows():
        own = seasons[(seasons["year"] == year) & (seasons["records"] >= MIN_SEASON // 4)]
        bins = {name: bin_means(screen.nights.records[index])[:, 1:] for index, name in own["season"].items()}
        if bins:
            caption = f"{year}: the mean night flux in bins of u*, over all temperatures."
            label = record.table.label(products.settings.target)
            figures.append(Figure.of(f"ustar-{year}", caption, draw.ustar_response, bins, thresholds, label))
    tables = [
        ReportTable(
            "ustar",
            "The threshold used, and the quantiles of its bootstrap, in m/s.",
            screen.thresholds.reset_index(),
        ),
        ReportTable("ustar-seasons", "Each season's threshold; a year takes the largest.", seasons),
    ]
    return Section("u* filter", text, tables, figures)


def _data(products: Products) -> Section:
    record = products.record
    table = record.table
    text = f"{table.name}: {table.format} format, {table.time[0]:%Y-%m-%d %H:%M} to {table.time[-1]:%Y-%m-%d %H:%M}."
    learned = len(products.filling.expected) > 1
    names = [products.settings.target, *(record.drivers if learned else ["SW_IN", "TA", "VPD"])]
    variables = [
        {
            "variable": name,
            "column": table.variables[name].column,
            "unit": table.variables[name].unit,
            "present %": 100 * np.isfinite(record.weather.get(name, record.measured)).mean(),
        }
        for name in names
        if name in table.variables
    ]
    return Section(
        "Data",
        [text],
        [ReportTable("variables", "The flux and its drivers.", pd.DataFrame(variables))],
        points=table.notes,
    )
