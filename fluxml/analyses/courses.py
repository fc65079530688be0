"""The mean course of the year and of the day."""

from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.drivers import diurnal_course, monthly_course
from fluxml.report.page import Figure, Section
from fluxml.report.sections.verdict import in_a_sentence
from fluxml.studies.analysis import Analysis

MIN_MONTHS = 3


class Courses(Analysis):
    pools_folds = True

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        figures = []
        for number, (name, rows) in enumerate(results.chosen_rows().groupby("variable", observed=True), 1):
            label = results.setup.table.label(name)
            source = f"{name} on the scored test rows, observed and by {in_a_sentence(results.chosen)}."
            if rows["time"].dt.month.nunique() >= MIN_MONTHS:
                figures.append(
                    Figure.of(f"monthly_{number}", f"Monthly means of {source}", monthly_course, rows, label)
                )
            if rows["time"].dt.hour.nunique() > 1:
                figures.append(
                    Figure.of(f"diurnal_{number}", f"The mean day of {source}", diurnal_course, rows, label)
                )
        text = "These are means of measured rows, not budgets: gaps are seldom spread evenly over the day."
        return [Section("Seasonal courses", [text], figures=figures)] if figures else []
