"""How a harvest's forecast improves as the weather of the season's phases becomes known."""

import re
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from fluxml.analysis.scores import scores
from fluxml.data.options import Names
from fluxml.data.splits import Role
from fluxml.errors import InputError, suggest
from fluxml.evaluation.fold import Fold
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures import forecasts
from fluxml.report.page import Figure, ReportTable, Section, show
from fluxml.report.sections.verdict import in_a_sentence
from fluxml.studies.analysis import Analysis

BEFORE = "before the season"


class Phases(Analysis):
    """`order` lists each phase's inputs, earliest first. Without it, a number at the end of a name is its phase.

    Inputs of no phase are known from the start, unless there are no phases at all.
    """

    pools_folds = True

    order: dict[str, Names] = {}

    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "forecast")
        self.phases(setup)

    def phases(self, setup: PreparedStudy) -> dict[str, list[str]]:
        weather = setup.problem.x.weather
        if self.order:
            phases = {phase: list(map(setup.table.find, names)) for phase, names in self.order.items()}
            for name in chain(*phases.values()):
                if name not in weather:
                    raise InputError(
                        f"analyses.phases.order names '{name}', which is no weather known ahead. "
                        f"{suggest(name, weather)}"
                    )
            return phases
        numbers = {name: int(found[0]) for name in weather if (found := re.search(r"\d+$", name))}
        phases = {
            f"phase {n}": [k for k in numbers if numbers[k] == n] for n in sorted(set(numbers.values()))
        }
        return phases or {"the season": list(weather)}

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        if not results.setup.problem.x.weather:
            return []
        phases = self.phases(results.setup)
        name = results.setup.task.targets[0]
        stages = [BEFORE, *(f"after {phase}" for phase in phases)]
        found = []
        for number in range(len(stages)):
            unknown = [each for names in list(phases.values())[number:] for each in names]
            rows = pd.concat(_without(fold, unknown) for fold in results.folds)
            rows = rows[rows["variable"] == name]
            found.append(scores(rows["observed"].to_numpy(), rows["predicted"].to_numpy()))
        table = pd.DataFrame(found, stages)[["rmse", "mae", "mape"]].set_axis(
            ["RMSE", "MAE", "MAPE %"], axis=1
        )
        table["skill"] = 1 - table["RMSE"] / table["RMSE"].iloc[0]
        gains = -table["RMSE"].diff()
        text = (
            f"With the weather still to come taken as normal, {in_a_sentence(results.chosen)} has a test RMSE of "
            f"{show(table['RMSE'].iloc[0])} {BEFORE}, and {show(table['RMSE'].iloc[-1])} at its end."
        )
        text += f" The largest gain comes {gains.idxmax()}." if len(phases) > 1 and gains.max() > 0 else ""
        caption = f"Test scores of {name}. Skill is 1 − RMSE / the RMSE {BEFORE}."
        label = f"RMSE of {results.setup.table.label(name)}"
        return [
            Section(
                "Through the season",
                [text],
                [ReportTable("phases", caption, table.rename_axis("known").reset_index())],
                [
                    Figure.of(
                        "phases", "The error as the season goes on.", forecasts.by_stage, table["RMSE"], label
                    )
                ],
            )
        ]


def _without(fold: Fold, unknown: list[str]) -> pd.DataFrame:
    """The scored test rows, as the fold's winner predicts them from a file in which some of the weather is still missing."""
    setup = fold.setup
    tested = (setup.problem.roles == Role.TEST) & setup.problem.complete
    samples = tested.reshape(len(tested), -1).any(axis=1)
    x = setup.problem.x[samples]
    x = replace(x, future=np.where(np.isin(x.weather, unknown), np.nan, x.future))
    target_rows = setup.target_rows[np.repeat(samples, tested[0].size)]
    rows = fold.predictor().applied(setup.task, target_rows, x)
    return rows[tested[samples].ravel()]
