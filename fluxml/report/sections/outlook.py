"""What a saved model predicts, for the head of a study's report and for `predict --report`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fluxml.data.table import DAY, Table
from fluxml.pipeline.panel import kinds_of
from fluxml.pipeline.predictor import Predictor
from fluxml.pipeline.target_rows import COMPLETE
from fluxml.report.figures import outlook as draw
from fluxml.report.page import Figure, ReportTable, Section, page_of, show

DRAWN_SERIES = 6
DRAWN_TARGETS = 4
HISTORY_STEPS = 30
HISTORY_HORIZONS = 4


def prediction_page(predictor: Predictor, table: Table, rows: pd.DataFrame) -> str:
    """A page on the `rows` that the predictor has made from a table."""
    table = predictor.prepared(table)
    sections = []
    if "origin" in rows:
        sections.append(forecast_section(table, rows[rows["origin"] == rows["origin"].max()]))
    if "observed" in rows:
        sections.append(_hindcast_section(table, rows, predictor.task.fitted_until))
    if "origin" not in rows:
        text = [f"{predictor.label} made {len(rows):,} estimates.", *_flags(rows)]
        sections.append(
            Section("Estimates", text, figures=_figures("estimates", table, rows, "estimated", 0, 1))
        )
    first, *others = sections
    sentences = [*first.text, *(["The data is simulated."] if table.simulated else [])]
    return page_of(f"{predictor.label}: {table.name}", sentences, [replace(first, text=()), *others])


def forecast_section(table: Table, rows: pd.DataFrame) -> Section:
    """`rows` are forecasts from one origin. The section's first sentence states them."""
    before = max(HISTORY_STEPS, HISTORY_HORIZONS * int(rows["lead"].max()))
    shown = rows.drop(columns=["model", "origin", "observed"], errors="ignore")
    shown = shown.sort_values(["variable", "series", "lead"]).assign(
        time=lambda own: _times(table, own["time"])
    )
    return Section(
        "Forecast",
        [_headline(table, rows), *_warning(table, rows), *_flags(rows)],
        [ReportTable("forecast", "The forecast, with its 90 % interval.", shown)],
        _figures("forecast", table, rows, "measured and forecast", before, 3),
    )


def _headline(table: Table, rows: pd.DataFrame) -> str:
    name = rows["variable"].iloc[0]
    last = rows[(rows["variable"] == name) & (rows["lead"] == rows["lead"].max())]
    unit = table.variables[name].unit
    when = _times(table, last["time"]).iloc[0]
    start = f"For {when}, {last['model'].iloc[0]} forecasts"
    if len(last) > DRAWN_SERIES:
        part, kinds = kinds_of(list(last["series"]))
        kind = (
            last["series"].str.split("/").str[part]
            if 0 < len(kinds) < len(last)
            else pd.Series("", last.index)
        )
        medians = []
        for group, own in last.groupby(kind.astype(str)):
            median = f"{show(own['predicted'].median())} {unit}".strip()
            series = f"series of {group}" if group else "series"
            medians.append(f"{median} over {len(own):,} {series}")
        return f"{start} a median {name} of {'; '.join(medians)}."
    top = last.loc[last["predicted"].idxmax()]
    value = f"{show(top['predicted'])} {unit}".strip()
    place = f" at {top['series']}" if table.named else ""
    return f"{start} {name} of {value}{place} (90 % interval {show(top['lower'])} to {show(top['upper'])})."


def _warning(table: Table, rows: pd.DataFrame) -> list[str]:
    if "p_above" not in rows or rows["p_above"].isna().all():
        return []
    top = rows.loc[[rows["p_above"].idxmax()]].assign(time=lambda own: _times(table, own["time"])).iloc[0]
    share = 100 * top["p_above"]
    chance = "under 1 %" if share < 1 else "over 99 %" if share > 99 else f"{share:.0f} %"
    return [
        f"The highest chance of passing a threshold is {chance}: {top['variable']} above "
        f"{top['threshold']:g} at {top['series']}, {top['time']}."
    ]


def _flags(rows: pd.DataFrame) -> list[str]:
    counts = rows["flag"][rows["flag"] != COMPLETE].value_counts()
    return [f"{count:,} of the {len(rows):,} values are flagged {flag}." for flag, count in counts.items()]


def _hindcast_section(table: Table, rows: pd.DataFrame, fitted_until: str | None) -> Section:
    known = rows.dropna(subset="observed")
    errors = known.assign(
        error=(known["predicted"] - known["observed"]).abs(),
        covered=known["observed"].between(known["lower"], known["upper"]),
    )
    scores = errors.groupby(["variable", "lead"]).agg(
        n=("error", "size"), MAE=("error", "mean"), coverage=("covered", "mean")
    )
    text = [f"Forecasts from {rows['origin'].nunique():,} origins, each from its own past alone."]
    if fitted_until and rows["origin"].min() < pd.Timestamp(fitted_until):
        text.append(
            f"The model was fitted to values up to {fitted_until[:10]}, so it does too well before then."
        )
    last = rows[rows["lead"] == rows["lead"].max()]
    return Section(
        "Hindcast",
        text,
        [ReportTable("hindcast", "Over all series. The interval should cover 0.9.", scores.reset_index())],
        _figures("hindcast", table, last, f"forecast {last['lead'].iloc[0]} step(s) ahead", 0, 1),
    )


def _figures(
    stem: str, table: Table, rows: pd.DataFrame, what: str, before: int, columns: int
) -> list[Figure]:
    """The measured values are drawn from `before` steps ahead of the first prediction."""
    figures = []
    first = pd.date_range(end=rows["time"].min(), periods=before + 1, freq=table.step)[0]
    for number, (name, own) in enumerate(list(rows.groupby("variable", sort=False))[:DRAWN_TARGETS], 1):
        name = str(name)
        series = {}
        values = pd.Series(table.measured_or_nan(name), table.time)
        for each in _drawn(own):
            measured = values[((table.frame["series"] == each) & (table.time >= first)).to_numpy()]
            series[each] = measured, own[own["series"] == each].groupby("time").first().asfreq(table.step)
        some = (
            f" These are {len(series)} of {own['series'].nunique():,} series."
            if own["series"].nunique() > len(series)
            else ""
        )
        label = table.label(name) if name in table.variables else name
        figures.append(
            Figure.of(f"{stem}_{number}", f"{name}, {what}.{some}", draw.outlook, series, label, columns)
        )
    return figures


def _drawn(rows: pd.DataFrame) -> list[str]:
    """The series most likely to pass their thresholds, or else some from the highest to the lowest."""
    if "p_above" in rows and rows["p_above"].notna().any():
        return list(rows.groupby("series")["p_above"].max().sort_values(ascending=False).index[:DRAWN_SERIES])
    order = rows.groupby("series")["predicted"].mean().sort_values(ascending=False).index
    return list(order[np.linspace(0, len(order) - 1, min(len(order), DRAWN_SERIES)).round().astype(int)])


def _times(table: Table, times: pd.Series) -> pd.Series:
    if table.is_annual:
        return times.dt.strftime("%Y")
    return times.dt.strftime("%Y-%m-%d" if table.step_seconds >= DAY else "%Y-%m-%d %H:%M")
