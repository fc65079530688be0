"""How each target goes with each driver."""

import pandas as pd

from fluxml.analysis.correlation import correlations
from fluxml.data.splits import Role
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.drivers import scatters
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

DRAWN = 12


class Correlation(Analysis):
    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        table = results.setup.table
        task = results.setup.task
        if not task.inputs:
            return []
        rows = pd.Series(results.setup.split.of(table)).isin([Role.TRAIN, Role.VALIDATION]).to_numpy()
        drivers = pd.DataFrame(table.matrix(task.inputs)[rows], columns=task.inputs)
        tables = []
        figures = []
        for number, name in enumerate(task.targets, 1):
            target = table.measured(name)[rows]
            tables.append(
                ReportTable(
                    f"correlation_{number}", f"Correlation with {name}.", correlations(drivers, target)
                )
            )
            caption = f"{name} against each driver. Lighter means more rows; the line joins the medians of 20 classes."
            drawn = drivers.iloc[:, :DRAWN].rename(columns=table.label)
            figures.append(
                Figure.of(f"drivers_{number}", caption, scatters, drawn, target, table.label(name))
            )
        text = (
            "From training and validation rows. The p-values are from rows far enough apart to be nearly "
            "independent; 0 means too small to represent. A driver that moves with another shares its correlation."
        )
        return [Section("Correlations", [text], tables, figures)]
