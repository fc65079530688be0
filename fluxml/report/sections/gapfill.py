"""The words, tables and figures of a gap-filling report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fluxml.physics.ustar import MIN_SEASON, bin_means
from fluxml.report.figures import gapfill as draw
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.tower.filling import FOLDS
from fluxml.tower.gaps import CALM, KINDS
from fluxml.tower.methods import MDS
from fluxml.tower.products import Products
from fluxml.tower.selection import BLEND
from fluxml.tower.whole_tower import TowerProducts

_SPREADS = {"sd_filling": "SD filling", "sd_ustar": "SD u*", "sd_methods": "SD methods"}


def verdict(tower: TowerProducts) -> list[str]:
    sentences = [_years(own) for own in tower.fluxes.values()]
    if tower.first.record.table.simulated:
        sentences.append("The data is simulated. Name a file to fill your own.")
    for own in tower.fluxes.values():
        sentences += _how_filled(own)
    screens = [own.record.filter.account for own in tower.fluxes.values() if own.settings.flux.filtered]
    return [*sentences, *(screens or [tower.first.record.filter.account]), *_closure(tower)]


def _years(products: Products) -> str:
    target = products.settings.target
    unit = products.ledger.unit.name
    sentences = []
    for year in products.sums["annual"].to_dict("records"):
        if year["complete"]:
            state = {"sink": ": a sink", "source": ": a source"}.get(year.get("balance", ""), "")
            state += f", or {year['ET']:,.0f} mm of ET" if products.water else ""
            value, lower, upper = (
                f"{year[key]:,.{0 if year['upper'] - year['lower'] > 5 else 2}f}"
                for key in (target, "lower", "upper")
            )
            sentences.append(
                f"{target} in {year['period']} was {value} {unit} (90 % interval {lower} to {upper}){state}."
            )
        else:
            share = np.floor(1000 * year["covered_share"]) / 10
            sentences.append(
                f"{year['period']} is incomplete and has no budget: {share:g} % of it has values of {target}."
            )
    return " ".join(sentences)


def _how_filled(products: Products) -> list[str]:
    filler = products.filling.filler
    flag = products.filling.rows["flag"]
    target = products.settings.target
    how = f"{(flag > 0).mean():.0%} of the steps of {target} were filled with {filler.method}".replace(
        "%", " %"
    )
    if filler.method != MDS:
        rivals = f", against {filler.expected[MDS]:.3g} for MDS"
    else:
        rivals = ", and no learner did better" if len(filler.expected) > 1 else ""
    error = f"{filler.expected[filler.method]:.3g} {products.record.table.variables[target].unit}".strip()
    sentences = [f"{how}. Its RMSE on artificial gaps like this site's is {error}{rivals}."]
    if flag.isna().any():
        sentences.append(
            f"{flag.isna().sum():,} steps of {target} lie in gaps too long to fill credibly, and stay empty."
        )
    return sentences


def _closure(tower: TowerProducts) -> list[str]:
    if not (closure := tower.closure):
        return []
    available = (
        "NETRAD − G"
        if "G" in tower.first.record.weather.dropna(axis=1, how="all")
        else "NETRAD (there is no G)"
    )
    return [
        f"Measured LE + H is {100 * closure.ratio:.0f} % of {available}, with a slope of {closure.slope:.2f} and an r² of "
        f"{closure.r2:.2f}. The fluxes are not corrected for it."
    ]


def headline(tower: TowerProducts) -> pd.DataFrame:
    """A row for each year and quantity."""
    parts = []
    for flux, own in tower.fluxes.items():
        sums = readable(own.sums["annual"])
        unit = own.ledger.unit.name
        kept = sums.filter(
            ["period", flux, "lower", "upper", "balance", "partial", "measured %", "covered %"]
        )
        parts.append(kept.rename(columns={flux: "sum"}).assign(of=flux, unit=unit))
        derived = dict.fromkeys(own.ledger.parts, unit) | ({"ET": own.water.unit.name} if own.water else {})
        for name in derived:
            if name not in sums:
                continue
            names = {"period": "period", name: "sum", f"{name}_lower": "lower", f"{name}_upper": "upper"}
            parts.append(
                sums.filter(list(names)).rename(columns=names).dropna().assign(of=name, unit=derived[name])
            )
    order = ["period", "of", "sum", "lower", "upper", "unit", "balance", "partial", "measured %", "covered %"]
    return pd.concat(parts).filter(order).sort_values("period", kind="stable", ignore_index=True)


def readable(sums: pd.DataFrame) -> pd.DataFrame:
    """Sums for people: without empty columns, and with shares in per cent."""
    shares = {f"{name} %": 100 * sums[f"{name}_share"] for name in ("measured", "covered")}
    shown = sums.drop(columns=["complete", "measured_share", "covered_share"]).assign(**shares)
    return shown.dropna(axis=1, how="all").rename(columns=_SPREADS)


def sections(tower: TowerProducts) -> list[Section]:
    """With several fluxes, the titles name them, and so do the files of all but the first."""
    parts = []
    for flux, own in tower.fluxes.items():
        filters = own.settings.flux.filtered or own.record.filter.thresholds.notna().any(axis=None)
        prefix = "" if own is tower.first else f"{flux}-"
        for section in [_budget(own), _fluxes(own), _methods(own), *([_turbulence(own)] if filters else [])]:
            parts.append(
                replace(
                    section,
                    title=section.title if len(tower.fluxes) == 1 else f"{flux}: {section.title}",
                    tables=[replace(each, name=prefix + each.name) for each in section.tables],
                    figures=[replace(each, name=prefix + each.name) for each in section.figures],
                )
            )
    if tower.closure and tower.energy:
        caption = "Every step at which all the terms were measured."
        figure = Figure.of("closure", caption, draw.closure, *tower.energy, tower.closure)
        parts.append(Section("Energy balance", _closure(tower), [], [figure]))
    budget, *others = parts
    sums = ReportTable(
        "headline", "The annual sums, with their 90 % intervals.", headline(tower), folded=False
    )
    overview = Section("", [], [sums], budget.figures[:1])
    return [overview, replace(budget, figures=budget.figures[1:]), *others, _data(tower)]


def _budget(products: Products) -> Section:
    target = products.settings.target
    unit = products.ledger.unit.name
    sums = products.sums
    label = f"{target} ({unit})"
    text = [
        "The 90 % intervals hold the error of the filling, with the autocorrelation that it shows in artificial "
        "gaps, the random error of the measured values, the disagreement among the methods that were run, and the u* "
        "scenarios if the threshold was estimated. They hold no systematic error of the measurement itself. A period "
        "that lacks any step has no sum; 'partial' is the sum of the steps that it has, and is never scaled up.",
        f"{target}_F_MDS is the sum that MDS gives." if products.filling.method != MDS else "",
        products.partitioning,
        "GPP and RECO come from the nights, and GPP_DT and RECO_DT from the light response by day. Their intervals "
        "also hold the difference between the two."
        if products.ledger.parts
        else "",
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
        ReportTable(
            name,
            f"{name.capitalize()} sums, in {unit}{', and ET in mm' if products.water else ''}.",
            readable(sums[name]).filter(regex="^(?!.*_(lower|upper)$)"),
        )
        for name in ("annual", "monthly")
    ]
    return Section("Budget", list(filter(None, text)), tables, figures)


def _fluxes(products: Products) -> Section:
    target = products.settings.target
    filled = products.filled.set_index("time")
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
    filling = products.filling.filler
    label = products.record.table.label(products.settings.target)
    text = (
        f"Measured values were hidden in artificial gaps, in {FOLDS} rounds, and filled by methods that had not seen "
        "them. The intervals that are judged in one round come from the other rounds"
        + (", and so do the blend's weights." if BLEND in filling.expected else ".")
    )
    if len(
        calm := filling.scores[(filling.scores["gap"] == CALM) & (filling.scores["method"] == filling.method)]
    ):
        text += (
            " A further round hid the calmest quarter of the nights that pass the u* filter. There the filling was off by "
            f"{calm['bias'].item():+.2f} on average."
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
        filling.scores[filling.scores["gap"] != CALM],
        filling.method,
        label,
    )
    return Section("Artificial gaps", [text], [ReportTable("errors", caption, errors)], [figure])


def _turbulence(products: Products) -> Section:
    screen = products.record.filter
    record = products.record
    removed = int((np.isfinite(screen.unfiltered) & np.isnan(record.flux)).sum())
    text = [f"{screen.account} {removed:,} measured values were removed." if removed else screen.account]
    if screen.nights is None:
        return Section("u* filter", text)
    seasons = screen.nights.by_season()
    figures = []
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
        ReportTable("ustar-seasons", "Each season's threshold by the moving-point test.", seasons),
    ]
    return Section("u* filter", text, tables, figures)


def _data(tower: TowerProducts) -> Section:
    record = tower.first.record
    table = record.table
    text = f"{table.name}: {table.format} format, {table.time[0]:%Y-%m-%d %H:%M} to {table.time[-1]:%Y-%m-%d %H:%M}."
    learned = len(tower.first.filling.filler.expected) > 1
    names = [*tower.fluxes, *(record.drivers if learned else ["SW_IN", "TA", "VPD"])]
    variables = [
        {
            "variable": name,
            "column": table.variables[name].column,
            "unit": table.variables[name].unit,
            "present %": 100 * np.isfinite(record.weather.get(name, table.measured(name))).mean(),
        }
        for name in names
        if name in table.variables
    ]
    return Section(
        "Data",
        [text],
        [ReportTable("variables", "The fluxes and their drivers.", pd.DataFrame(variables))],
        points=tower.notes,
    )
