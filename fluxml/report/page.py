"""A report's content, and writing it as one self-contained page with its figures and tables beside it."""

import base64
import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure as Drawing

from fluxml.io.export import write_csv
from fluxml.report.style import render

PAGE_ROWS = 80  # a longer table is cut on the page, and whole in its CSV file


@dataclass(frozen=True)
class Figure:
    """`name` becomes a file's name, so it never holds a user's text."""

    name: str
    caption: str
    png: bytes
    svg: bytes

    @classmethod
    def of(cls, name: str, caption: str, draw: Callable[..., Drawing], *arguments: Any) -> "Figure":
        return cls(name, caption, *render(draw, *arguments))


@dataclass(frozen=True)
class ReportTable:
    name: str
    caption: str
    frame: pd.DataFrame
    shown: bool = True  # otherwise it is only written to tables/
    folded: bool = True  # the reader opens it


@dataclass(frozen=True)
class Section:
    """One without a title stands right under the verdict."""

    title: str
    text: Sequence[str] = ()
    tables: Sequence[ReportTable] = ()
    figures: Sequence[Figure] = ()
    points: Sequence[str] = ()
    curves: Mapping[str, Sequence[float]] = field(default_factory=dict)  # for tracking, not for the page


def show(value: Any) -> str:
    """A table cell as people read it."""
    if isinstance(value, int | np.integer):
        return f"{value:,}" if abs(int(value)) > 9999 else str(value)
    if isinstance(value, float | np.floating) and np.isfinite(value):
        if 0 < abs(float(value)) < 0.001:
            return f"{value:.1e}"
        decimals = 4 - sum(abs(float(value)) >= limit for limit in (0.1, 10, 100, 1000))
        return f"{value:,.{decimals}f}" if value else "0"
    return "–" if pd.isna(value) is True else str(value)


def show_spread(means: pd.DataFrame, deviations: pd.DataFrame) -> pd.DataFrame:
    """Cells such as "2.58 ± 0.03", or the mean alone where there is no deviation."""
    return means.map(show) + (" ± " + deviations.map(show)).replace(" ± –", "")


def html_view(sentences: list[str], table: pd.DataFrame) -> str:
    """A verdict and its table, for a notebook."""
    paragraphs = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences)
    return paragraphs + table.astype(object).map(show).to_html(index=False, border=0)


def write_report(folder: Path, title: str, verdict: Sequence[str], sections: Sequence[Section]) -> None:
    """Write report.html, figures/*.png and *.svg, and tables/*.csv."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    for section in sections:
        for figure in section.figures:
            (folder / "figures" / f"{figure.name}.png").write_bytes(figure.png)
            (folder / "figures" / f"{figure.name}.svg").write_bytes(figure.svg)
        for report_table in section.tables:
            write_csv(report_table.frame, folder / "tables" / f"{report_table.name}.csv")
    (folder / "report.html").write_text(page_of(title, verdict, sections), encoding="utf-8")


def page_of(title: str, verdict: Sequence[str], sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"show": show, "base64": lambda data: base64.b64encode(data).decode()}
    return environment.get_template("page.html").render(
        title=title, verdict=verdict, sections=sections, limit=PAGE_ROWS
    )
