"""All models ranked by the global performance indicator."""

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analysis.gpi import gpi
from fluxml.analysis.scores import LABELS, losses, scores
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import judged
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures.stations import gpi_by_station
from fluxml.report.page import Picture, Section, Sheet
from fluxml.studies.analysis import Analysis

SCORES = ["rmse", "mre", "nse", "pearson_r2"]


class Ranking(Analysis):
    relative_from: float = Field(
        0, ge=0
    )  # smaller observations are left out of the MRE, which they would swamp

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        if len(results.scored) < 2:
            return []
        cells, target = results.cells, results.setup.task.targets[0]
        cells = cells[
            judged(cells, Role.TEST) & (cells["variable"] == target) & (cells["lead"] == cells["lead"].min())
        ]
        predicted = pd.DataFrame({label: scored.fit.mean for label, scored in results.scored.items()})
        table = self._ranked(cells, predicted).sort_values("GPI", ascending=False, kind="stable")
        stations = pd.DataFrame(
            {
                name: self._ranked(rows, predicted)["GPI"]
                for name, rows in cells.groupby("series", observed=True)
            }
        ).loc[table.index]
        text = (
            "The GPI scales RMSE, MRE, NSE and r² from 0 to 1 across the models, and adds up how much better than "
            f"the median a model is on each. {table.index[0]} leads. The GPI describes the test rows and chooses nothing."
        )
        labels = LABELS | ({"mre": f"MRE % (from {self.relative_from:g})"} if self.relative_from else {})
        sheet = Sheet(
            "gpi",
            f"Test scores for {target}.",
            table.rename(columns=labels).rename_axis("model").reset_index(),
        )
        picture = Picture.of(
            "gpi",
            "The GPI over all test rows, and within each series.",
            gpi_by_station,
            table["GPI"],
            stations,
        )
        return [Section("GPI ranking", [text], [sheet], [picture])]

    def _ranked(self, cells: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
        observed, predicted = cells["observed"].to_numpy(), predicted.loc[cells.index]
        large = np.where(abs(observed) >= self.relative_from, observed, np.nan)
        table = pd.DataFrame(
            {label: scores(observed, each.to_numpy(), cells["series"]) for label, each in predicted.items()}
        ).T[SCORES]
        table["mre"] = [
            pd.Series(losses(large, each.to_numpy(), "mape")).mean() for _, each in predicted.items()
        ]
        return table.assign(GPI=gpi(table))
