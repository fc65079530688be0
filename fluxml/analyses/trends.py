"""The target from year to year and through the year, over the whole record."""

import calendar

import pandas as pd

from fluxml.analyses._climate import monthly_records
from fluxml.analysis.climate import MIN_YEARS, cumulative_anomaly, mean_over, tendency
from fluxml.data.table import DAY
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.climate import course_and_anomaly
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

DRAWN = 8


class Trends(Analysis):
    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        table = results.setup.table
        target = results.setup.task.targets[0]
        records = monthly_records(table, target)
        label = table.label(target)
        if not records:
            return []
        annual = pd.DataFrame({series: mean_over(months) for series, months in records.items()}).sort_index()
        annual = annual.loc[:, annual.count() >= MIN_YEARS].rename_axis("year")
        course = pd.DataFrame({series: months.mean() for series, months in records.items()}).rename_axis(
            "month"
        )

        annual_label = label
        if (unit := table.variables[target].unit).startswith("mm") and table.step_seconds == DAY:  # of a day
            leap_days = pd.DataFrame({s: m[2] * m.index.map(calendar.isleap) for s, m in records.items()})
            annual = 365 * annual + leap_days.reindex_like(annual).astype(float)
            annual_label = f"{target} ({unit[:2]} a year)"

        def figure(name: str, caption: str, means: pd.DataFrame, label: str) -> Figure:
            drawn = means.iloc[:, :DRAWN]
            caption += f" The first {DRAWN} series are drawn." if means.shape[1] > DRAWN else ""
            return Figure.of(name, caption, course_and_anomaly, drawn, drawn.apply(cumulative_anomaly), label)

        named = (
            course.rename(index=dict(enumerate(calendar.month_abbr))).T.rename_axis("series").reset_index()
        )
        tables = [ReportTable("course_of_the_year", f"Long-term monthly means of {label}.", named)]
        figures = [
            figure("course_of_the_year", "The course of the year, and its cumulative anomaly.", course, label)
        ]
        text = (
            f"From the measured {target} of the whole record, not from a model. A month counts if half of its values "
            f"are there, and a year if all its months count. A trend needs {MIN_YEARS} such years. Its interval "
            "assumes independent years, and a change of instrument or site looks like a trend."
        )
        if not annual.empty:
            rates = [
                {"series": s, "years": v.count(), "mean": v.mean()} | tendency(v) for s, v in annual.items()
            ]
            tables.insert(
                0,
                ReportTable("trends", f"Trends of {annual_label}, with 95 % intervals.", pd.DataFrame(rates)),
            )
            tables.append(ReportTable("years", f"{annual_label} in each year.", annual.reset_index()))
            figures.insert(
                0, figure("trends", "Each year, and the cumulative anomaly.", annual, annual_label)
            )
        return [Section("Trends", [text], tables, figures)]
