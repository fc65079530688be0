"""Maps of the target's long-term means, interpolated between the stations."""

import calendar
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analyses._climate import monthly_records
from fluxml.analysis.climate import MONTHS, inverse_distance, mean_over
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.climate import station_maps
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

Month = Annotated[int, Field(ge=1, le=12)]
PLACE = ["longitude", "latitude"]
MIN_STATIONS = 3
GRID = 90
MARGIN = 0.12
NORTHERN = {
    "spring": (3, 5),
    "summer": (6, 8),
    "autumn": (9, 11),
    "winter": (12, 2),
    "growing season": (3, 10),
}


class Maps(Analysis):
    growing_season: tuple[Month, Month] | None = None  # its first and last month

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        table = results.setup.table
        target = results.setup.task.targets[0]
        if len(table.series) < MIN_STATIONS:
            return []
        records = monthly_records(table, target)
        places = (
            pd.DataFrame({name: table.attribute(name, None) for name in PLACE})
            .groupby(table.frame["series"])
            .median()
        )
        places = places.loc[list(records)].dropna()
        if len(places.drop_duplicates()) < MIN_STATIONS:
            text = f"Maps need {MIN_STATIONS} stations with all months of {target}, and their latitudes and longitudes."
            return [Section("Maps", [text])]
        if np.ptp(places["longitude"] % 360) < np.ptp(places["longitude"]) - 1:  # astride the date line
            places["longitude"] %= 360
        course = pd.DataFrame({series: records[series].mean() for series in places.index}).T
        periods = self.periods(southern=places["latitude"].mean() < 0)
        means = pd.DataFrame({name: mean_over(course, months) for name, months in periods.items()})

        stations = places.to_numpy()
        margin = MARGIN * np.ptp(stations, axis=0).max()
        axes = np.linspace(stations.min(axis=0) - margin, stations.max(axis=0) + margin, GRID).T
        grid = np.stack(np.meshgrid(*axes), axis=-1)
        fields = {name: inverse_distance(stations, values.to_numpy(), grid) for name, values in means.items()}
        caption = (
            f"Long-term means of {target}, weighted by the inverse square of the distance to the stations. Each map has its "
            "own scale. Relief and coasts are not known to it, and beyond the outer stations it says little."
        )
        listed = places.join(means).rename_axis("series").reset_index()
        listed.insert(0, "number", np.arange(1, len(listed) + 1))
        report_table = ReportTable("seasons", f"Means of measured {table.label(target)}.", listed)
        figure = Figure.of("maps", caption, station_maps, stations, grid, fields, table.label(target))
        return [Section("Maps", tables=[report_table], figures=[figure])]

    def periods(self, southern: bool) -> dict[str, list[int]]:
        """The months of each period, by its title."""
        spans = {
            name: (first + 6 * southern, last + 6 * southern) for name, (first, last) in NORTHERN.items()
        }
        spans["growing season"] = self.growing_season or spans["growing season"]
        periods = {}
        for name, (first, last) in spans.items():
            months = [(first + offset - 1) % 12 + 1 for offset in range((last - first) % 12 + 1)]
            periods[f"{name} ({calendar.month_abbr[months[0]]}–{calendar.month_abbr[months[-1]]})"] = months
        return periods | {"year": list(MONTHS)}
