"""All models ranked by the global performance indicator."""

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analysis.gpi import gpi
from fluxml.analysis.scores import LABELS, losses, scores
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.stations import gpi_by_station
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

SCORES = ["rmse", "mre", "nse", "pearson_r2"]


class Ranking(Analysis):
    pools_folds = True

    # Smaller observations are left out of the MRE, which they would swamp.
    relative_from: float = Field(0, ge=0)

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        if len(results.scored) < 2:
            return []
        target_rows = results.target_rows
        target = results.setup.task.targets[0]
        target_rows = target_rows[
            scored_mask(target_rows, Role.TEST)
            & (target_rows["variable"] == target)
            & (target_rows["lead"] == target_rows["lead"].min())
        ]
        predicted = pd.DataFrame({label: scored.fit.mean for label, scored in results.scored.items()})
        table = self._ranked(target_rows, predicted).sort_values("GPI", ascending=False, kind="stable")
        stations = pd.DataFrame(
            {
                name: self._ranked(rows, predicted)["GPI"]
                for name, rows in target_rows.groupby("series", observed=True)
            }
        ).loc[table.index]
        text = (
            "The GPI scales RMSE, MRE, NSE and r² from 0 to 1 across the models, and adds up how much better than "
            f"the median a model is on each. {table.index[0]} leads. The GPI describes the test rows and chooses nothing."
        )
        labels = LABELS | ({"mre": f"MRE % (from {self.relative_from:g})"} if self.relative_from else {})
        report_table = ReportTable(
            "gpi",
            f"Test scores for {target}.",
            table.rename(columns=labels).rename_axis("model").reset_index(),
        )
        figure = Figure.of(
            "gpi",
            "The GPI over all test rows, and within each series.",
            gpi_by_station,
            table["GPI"],
            stations,
        )
        return [Section("GPI ranking", [text], [report_table], [figure])]

    def _ranked(self, target_rows: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
        observed = target_rows["observed"].to_numpy()
        predicted = predicted.loc[target_rows.index]
        large = np.where(abs(observed) >= self.relative_from, observed, np.nan)
        table = pd.DataFrame(
            {
                label: scores(observed, each.to_numpy(), target_rows["series"])
                for label, each in predicted.items()
            }
        ).T[SCORES]
        table["mre"] = [
            pd.Series(losses(large, each.to_numpy(), "mape")).mean() for _, each in predicted.items()
        ]
        return table.assign(GPI=gpi(table))
