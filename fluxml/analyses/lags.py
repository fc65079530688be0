"""The lags between each station and the one that it flows into."""

import pandas as pd

from fluxml.analysis.lags import changes, lag_curves, travel_time
from fluxml.data.splits import Role
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.pipeline.panel import period_frame
from fluxml.pipeline.rivers import described, lag_cap, suggested
from fluxml.report.figures import forecasts
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.report.sections.spans import span_unit
from fluxml.studies.analysis import Analysis

DRAWN_PAIRS = 9


class Lags(Analysis):
    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "forecast")

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        name = results.setup.task.targets[0]
        arrivals = setup.findings.get("arrivals")
        if arrivals is None or arrivals["into"].isna().all():
            return []
        frame = period_frame(setup.table, name, setup.split.of(setup.table) == Role.TRAIN)
        cap = lag_cap(setup.table, len(frame))
        length, unit = span_unit(setup.table)
        pairs = {}
        rows = []
        for source, mouth in arrivals["into"].dropna().items():
            upstream = frame[source].to_numpy()
            downstream = frame[mouth].to_numpy()
            curves = lag_curves(upstream, downstream, cap)
            pairs[f"{source} → {mouth}"] = curves = curves.set_axis(curves.index * length)
            travel = travel_time(changes(upstream), changes(downstream), cap)[0] * length
            rows.append(
                {
                    "from": source,
                    "to": mouth,
                    **curves.dropna(axis=1, how="all").idxmax(),
                    "travel time": travel,
                }
            )
        horizon, history = suggested(arrivals["steps"].max(), len(frame), setup.table.step_seconds)
        text = (
            f"The gauges are linked so: {described(arrivals['into'].dropna().to_dict())}. On training rows, "
            f"changes in {name} cross the longest river in {arrivals['steps'].max() * length:.3g} {unit}. "
            f"That suggests a horizon of {horizon} and a "
            f"history of {history} steps. Trust the differenced series: raw ones agree at almost any lag."
        )
        caption = (
            f"The lag of best agreement ({unit}). The travel time interpolates the differenced Pearson peak."
        )
        drawn = dict(list(pairs.items())[:DRAWN_PAIRS])
        figures = [
            Figure.of(
                "lag_radar",
                f"Agreement of {name} at each lag, clockwise from 0.",
                forecasts.lag_radar,
                drawn,
                unit,
            ),
            Figure.of("lag_curves", "The same as curves.", forecasts.lag_lines, drawn, unit),
        ]
        return [
            Section(
                "Lags between stations",
                [text],
                [ReportTable("lags", caption, pd.DataFrame(rows).round(1))],
                figures,
            )
        ]
