"""A tower's response to light by day, and to temperature by night."""

import numpy as np
import pandas as pd

from fluxml.data.radiation import sunlight
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures import drivers
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.report.sections.verdict import in_a_sentence
from fluxml.studies.analysis import Analysis

CLASSES = 10
ROWS_A_CLASS = 20
RADIATION = ["SW_IN", "PPFD_IN", "NETRAD"]


class Responses(Analysis):
    pools_folds = True

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        rows = results.chosen_rows()
        table = setup.table
        target = setup.task.targets[0]
        measured = [name for name in table.variables if np.isfinite(table.values(name)).any()]
        weather = table.frame[["time", "series"]].astype({"series": str})
        labels = {}
        if any(name in measured for name in RADIATION):
            weather["day"] = sunlight(table, setup.study.site)[0]
            labels["day"] = "Sunlight (W m⁻²)"
        if "TA" in measured:
            weather["night"] = table.values("TA")
            labels["night"] = table.label("TA")
        rows = rows[rows["variable"] == target].astype({"series": str, "part": str}).merge(weather)
        classes = {
            (part, drivers.SEASONS[season]): _classes(own, part)
            for (part, season), own in rows.groupby(["part", drivers.season_of(rows)])
            if part in labels and own[part].count() >= 2 * ROWS_A_CLASS
        }
        if not classes:
            return []
        means = pd.concat(classes, names=["part", "season"]).reset_index(["part", "season"])
        caption = (
            f"{target} in classes of the test rows. Dots are measured means, and lines those of "
            f"{in_a_sentence(results.chosen)}."
        )
        figure = Figure.of("responses", caption, drivers.response_curves, means, labels, table.label(target))
        return [
            Section(
                "Light and temperature",
                [],
                [ReportTable("responses", "The means of the classes.", means)],
                [figure],
            )
        ]


def _classes(rows: pd.DataFrame, driver: str) -> pd.DataFrame:
    rows = rows[[driver, "observed", "predicted"]].dropna().rename(columns={driver: "driver"})
    count = min(CLASSES, len(rows) // ROWS_A_CLASS)
    return rows.groupby(np.ceil(count * rows["driver"].rank(pct=True))).mean()
