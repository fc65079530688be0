"""How well a model that was fitted at some stations does at another."""

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analysis.scores import LABELS, scores
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.fitting import scored_mask
from fluxml.evaluation.preparation import MIN_TRAINING_ROWS, PreparedStudy
from fluxml.evaluation.reruns import Leading, leading, rerun
from fluxml.evaluation.results import Results
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.pipeline.trial import Trial
from fluxml.report.figures.stations import transfer_matrices
from fluxml.report.page import Figure, ReportTable, Section, show
from fluxml.studies.analysis import Analysis

OTHERS = "all the others"
DRAWN = 4


class Transfer(Analysis):
    """Fits see only the study's training and validation periods: neighbours share their weather, so a
    model that had seen the test days at one station would know them at the next."""

    leading: Leading = 1
    pairs: bool = True
    leave_one_out: bool = True
    stations: int = Field(12, ge=2)  # the most that take part: those with the most training rows

    def check(self, setup: PreparedStudy) -> None:
        if setup.task.places:
            raise InputError(
                "The analysis 'transfer' needs stations that are modelled alike, and in a layout each has "
                "weights of its own. Remove it from 'analyses'."
            )

        if setup.task.pools_by_site:
            raise InputError(
                "The analysis 'transfer' needs 'pooling: plain'. For a pooled model, use 'new_sites'."
            )

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        study = results.setup.study
        folds = self.folds(setup)
        fits = leading(
            results, self.leading, lambda fit: not (fit.weights or fit.candidate.kind.fixed_inputs)
        )
        jobs = [(fit.candidate, source, roles) for fit in fits for source, roles in folds]
        if not jobs:
            return []
        trials = [Trial(c.model, c.inputs, (study.seed,), c.params, roles=roles) for c, _, roles in jobs]
        found = pd.DataFrame(
            {
                "model": candidate.label,
                "fitted at": source,
                "tested at": series,
                "variable": variable,
                "lead": lead,
            }
            | scores(target_rows["observed"].to_numpy(), done.predictions[0, target_rows.index])
            for (candidate, source, _), done in zip(
                jobs, rerun(setup, trials, executor, progress, "transfer"), strict=True
            )
            for (series, variable, lead), target_rows in done.target_rows[
                scored_mask(done.target_rows, Role.TEST)
            ].groupby(["series", "variable", "lead"], observed=True)
        )
        if found.empty:
            return []
        names = [name for name in dict.fromkeys([*study.scores, study.objective]) if name in found]
        first = found[(found["variable"] == setup.task.targets[0]) & (found["lead"] == found["lead"].min())]
        case = np.select(
            [first["fitted at"] == OTHERS, first["fitted at"] == first["tested at"]],
            ["all the other stations", "the station itself"],
            "one other station",
        )
        grouped = first.assign(**{"fitted at": case}).groupby(["model", "fitted at"], sort=False)
        summary = grouped[names].mean().rename(columns=LABELS)
        summary.insert(0, "cases", grouped.size())
        summary[f"worst {LABELS[study.objective]}"] = grouped[study.objective].max()

        name = f"{LABELS[study.objective]} of {setup.table.label(setup.task.targets[0])}"
        means = grouped[study.objective].mean()[fits[0].candidate.label]
        text = [
            f"The mean test {LABELS[study.objective]} of {fits[0].candidate.label} at a station is "
            f"{', '.join(f'{show(value)} when it is fitted at {where}' for where, value in means.items())}.",
            "Every fit is a single repeat on the training and validation periods, and is scored on the test period.",
        ]
        keys = [
            "model",
            "fitted at",
            "tested at",
            *(key for key in ("variable", "lead") if found[key].nunique() > 1),
        ]
        tables = [
            ReportTable(
                "transfer_summary",
                "Mean test scores. tables/transfer.csv has each case.",
                summary.reset_index(),
            ),
            ReportTable("transfer", "Each case.", found[[*keys, *names]].rename(columns=LABELS), shown=False),
        ]
        matrices = {
            label: rows.pivot_table(study.objective, "fitted at", "tested at", sort=False)
            for label, rows in list(first.groupby("model", sort=False))[:DRAWN]
        }
        figure = Figure.of("transfer", f"Test {name}.", transfer_matrices, matrices, name)
        return [Section("Transfer between stations", text, tables, [figure])]

    def folds(self, setup: PreparedStudy) -> list[tuple[str, np.ndarray]]:
        """Where each fold is fitted, and the roles of its target rows."""
        target_rows = setup.target_rows
        role = target_rows["role"].to_numpy()
        series = target_rows["series"]
        counts = _fewest(target_rows, Role.TRAIN)
        most = counts[counts >= MIN_TRAINING_ROWS].nlargest(self.stations)
        names = [name for name in counts.index if name in most]
        if len(names) < 2:
            return []
        validated = _fewest(target_rows, Role.VALIDATION) > 0

        def roles(sources: list[str], targets: list[str]) -> np.ndarray:
            used = np.where(role == Role.TEST, series.isin(targets), series.isin(sources))
            used &= (role != Role.VALIDATION) | validated[sources].any()
            return np.where(used, role, Role.UNUSED).astype(np.int8).reshape(setup.problem.roles.shape)

        pairs = [(name, roles([name], names)) for name in names if self.pairs]
        left_out = [name for name in names if self.leave_one_out]
        return pairs + [
            (OTHERS, roles([other for other in names if other != name], [name])) for name in left_out
        ]


def _fewest(target_rows: pd.DataFrame, role: Role) -> pd.Series:
    """For each series, the complete rows of a period, for the variable and lead that has the fewest."""
    counts = (
        target_rows.assign(n=scored_mask(target_rows, role))
        .groupby(["series", "variable", "lead"], observed=True)["n"]
        .sum()
    )
    return counts.groupby("series", observed=True).min()
