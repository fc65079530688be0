"""What the chosen model makes of each driver."""

import pandas as pd

from fluxml.analysis.effects import ROWS_A_CLASS, accumulated_effect, effect_shares
from fluxml.evaluation.results import Results
from fluxml.evaluation.slopes import Slopes, input_slopes
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.figures import drivers
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.studies.analysis import Analysis

DRAWN = 12


class Effects(Analysis):
    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        table = results.setup.table
        task = results.setup.task
        if task.kind != "estimate" or (found := input_slopes(results, executor)).slopes.empty:
            return []
        shares = _shares(found)
        curves = {
            name: accumulated_effect(found.inputs[name].to_numpy(), found.slopes[name].to_numpy())
            for name in shares
        }
        target = task.targets[0]
        drawn = {table.label(name): curves[name] for name in shares.columns[:DRAWN]}
        text = (
            f"Each curve shows how the {target} of {results.best} changes with one driver while the others stay as "
            f"they were measured (its accumulated local effect, on {len(found.rows):,} held-out rows). Unlike a scatter "
            "plot, it does not credit a driver with the work of another that moves with it. "
            "It describes the model, and proves no cause."
        )
        caption = "Each effect is relative to its mean. The dots divide the rows into classes of equal size."
        figures = [Figure.of("effects", caption, drivers.effects, drawn, table.label(target))]
        shared = "Each driver's share of the variation that the effects explain, in per cent."
        if len(shares) > 1 and shares.shape[1] > 1:
            figures.append(Figure.of("shares", shared, drivers.shares, shares.iloc[:, :DRAWN]))
        points = pd.concat(curves, names=["input", "value"]).reset_index(name="effect")
        tables = [
            ReportTable("shares", shared, shares.reset_index()),
            ReportTable("effects", "The points of the curves.", points, shown=False),
        ]
        return [Section("Drivers", [text], tables, figures)]


def _shares(found: Slopes) -> pd.DataFrame:
    """Parts × inputs in per cent: all rows, then each season, by day and by night. The leading input is first."""
    season = drivers.season_of(found.rows)
    parts = {"all": found.rows.index}
    for (part, number), rows in found.rows.groupby([found.rows["part"].astype(str), season]).groups.items():
        if 2 * ROWS_A_CLASS <= len(rows) < len(season):
            parts[f"{drivers.SEASONS[number]} {part}".strip()] = rows
    shares = pd.DataFrame(
        {k: effect_shares(found.inputs.loc[rows], found.slopes.loc[rows]) for k, rows in parts.items()}
    )
    return 100 * shares.sort_values("all", ascending=False).T.rename_axis("rows")
