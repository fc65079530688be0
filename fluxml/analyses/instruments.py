"""Which inputs, and so which instruments, a station needs for a given accuracy."""

import pandas as pd

from fluxml.analysis.scores import LABELS
from fluxml.data.splits import Role
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import pooled_loss
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.models.base import Positive
from fluxml.report.figures.stations import error_by_set
from fluxml.report.page import Figure, ReportTable, Section, show
from fluxml.report.sections.verdict import objective_label
from fluxml.studies.analysis import Analysis


class Instruments(Analysis):
    pools_folds = True

    accuracies: list[Positive] = []  # values of the objective, for each of which the smallest set is named
    names: dict[str, str] = {}  # the instrument behind each input

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        study = results.setup.study
        score = objective_label(results)
        free = {setup.table.find(name) for name in study.extra_inputs}
        rows = []
        for label in results.ranking:
            fit = results.scored[label].fit
            if fit.candidate.input_set:
                needed = list(
                    dict.fromkeys(self.names.get(v, v) for v in fit.candidate.inputs if v not in free)
                )
                rows.append(
                    {
                        "input set": fit.candidate.input_set,
                        "instruments": ", ".join(needed),
                        "count": len(needed),
                        "family": fit.candidate.model,
                        "best model": label,
                        "validation": results.validation_losses[label],
                        "test": pooled_loss(results.target_rows, fit.mean, study.objective, Role.TEST),
                    }
                )
        if len({row["input set"] for row in rows}) < 2:
            return []
        found = pd.DataFrame(rows)
        best = found.drop_duplicates("input set")
        scaled = score != LABELS[study.objective] or study.objective == "mape"
        unit = "" if scaled else setup.table.variables[setup.task.targets[0]].unit
        points = [
            _advice(best, limit, f"{score} {limit:g} {unit}".strip()) for limit in sorted(self.accuracies)
        ]
        table = best.drop(columns=["count", "family"]).rename(
            columns={k: f"{k} {score}" for k in ("validation", "test")}
        )
        report_table = ReportTable(
            "instruments", "The best model of each input set, chosen on validation rows.", table
        )
        errors = (
            found.groupby(["input set", "family"], sort=False)["test"]
            .first()
            .unstack()
            .loc[best["input set"]]
        )
        formulas = {
            label: pooled_loss(results.target_rows, scored.fit.mean, study.objective, Role.TEST)
            for label, scored in results.scored.items()
            if scored.fit.candidate.kind.fixed_inputs
        }
        axis = f"Test {score} ({unit})" if unit else f"Test {score}"
        caption = "Each model's leading variant with each set of instruments."
        figure = Figure.of(
            "instruments", caption, error_by_set, errors.set_axis(best["instruments"]), formulas, axis
        )
        text = "The fewest instruments that reach each accuracy, on both validation and test rows:"
        return [
            Section(
                "Which instruments are needed", [text] if points else [], [report_table], [figure], points
            )
        ]


def _advice(sets: pd.DataFrame, limit: float, accuracy: str) -> str:
    """`sets` is ordered by validation error."""
    enough = sets[sets[["validation", "test"]].max(axis=1) <= limit]
    if enough.empty:
        return f"For {accuracy}: no set is enough."
    fewest = enough[enough["count"] == enough["count"].min()]
    options = [f"{row['instruments']} (test: {show(row['test'])})" for _, row in fewest.iterrows()]
    return f"For {accuracy}: {'; or '.join(options)}."
