"""The comparison repeated within short stretches of the record, each split in time by itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from fluxml.analysis.scores import LABELS, scores
from fluxml.data.splits import Role
from fluxml.errors import InputError
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.evaluation.reruns import Rerun, leading, rerun
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import pooled_loss
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.report.page import ReportTable, Section, show_spread
from fluxml.studies.analysis import Analysis

VALIDATION_SHARE = 0.2  # of the rows before a group's test rows


class Groups(Analysis):
    count: int = Field(4, ge=1, le=1000)
    rows: int = Field(1200, ge=50)
    test_share: float = Field(0.2, ge=0.05, le=0.5)
    # Adds the featured network from plain weights, as the best of so many.
    restarts: int = Field(0, ge=0, le=1000)

    def check(self, setup: PreparedStudy) -> None:
        self.require_task(setup, "estimate")
        if not self.folds(setup):
            raise InputError(
                f"{setup.table.name} has no series with {self.rows:,} complete rows to make a group. "
                "Lower analyses.groups.rows, or add --set analyses.groups=false."
            )

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        setup = results.setup
        study = results.setup.study
        folds = self.folds(setup)
        table = setup.table
        jobs = [
            (number, fit.candidate.label, replace(trial, roles=each))
            for number, each in enumerate(folds, 1)
            for fit in leading(results, "all", lambda fit: not fit.weights)
            for trial in fit.candidate.trials(study)
        ]
        reruns = rerun(setup, [trial for *_, trial in jobs], executor, progress, "groups")
        done_by_job = [(number, label, done) for (number, label, _), done in zip(jobs, reruns, strict=True)]
        done_by_job += self._restarted(results, folds, executor, progress)
        found = pd.DataFrame(
            {"group": str(number), "model": label, "variable": variable}
            | scores(target_rows["observed"].to_numpy(), predicted[target_rows.index])
            for number, label, done in sorted(done_by_job, key=lambda each: each[0])
            for variable, target_rows in done.target_rows[done.target_rows["role"] == Role.TEST].groupby(
                "variable", observed=True
            )
            for predicted in done.predictions
        )
        keys = ["group", "model", "variable"] if len(setup.task.targets) > 1 else ["group", "model"]
        repeats = found.groupby(keys, sort=False)[study.scores]
        each = show_spread(repeats.mean(), repeats.std())
        overall = repeats.mean().groupby(keys[1:], sort=False).mean()
        spans = pd.DataFrame(
            {
                "group": number,
                "series": table.frame["series"][fold.any(axis=1)].iloc[0],
                "from": f"{table.time[fold.any(axis=1)][0]:%Y-%m-%d %H:%M}",
                "test from": f"{table.time[(fold == Role.TEST).any(axis=1)][0]:%Y-%m-%d %H:%M}",
                "to": f"{table.time[fold.any(axis=1)][-1]:%Y-%m-%d %H:%M}",
            }
            for number, fold in enumerate(folds, 1)
        )
        text = (
            f"Each model was fitted anew in {len(folds)} groups of {self.rows:,} consecutive complete rows, and tested "
            f"on each group's last {100 * self.test_share:.0f} %. The groups have no part in choosing the registered model."
        )
        tables = [
            ReportTable(
                "groups_mean",
                "Test scores, as the mean over groups and repeats.",
                overall.rename(columns=LABELS).reset_index(),
                folded=False,
            ),
            ReportTable(
                "groups",
                "Each group: mean ± standard deviation over the repeats.",
                each.rename(columns=LABELS).reset_index(),
            ),
            ReportTable("group_periods", "The groups.", spans),
        ]
        return [Section("Groups", [text], tables)]

    def _restarted(
        self, results: Results, folds: list[np.ndarray], executor: Executor, progress: Progress
    ) -> Iterator[tuple[int, str, Rerun]]:
        """For each group and repeat, the restart that is best on the group's validation rows."""
        setup = results.setup
        study = results.setup.study
        evolved = [
            each for each in setup.candidates if each.model == study.featured and "evolve" in each.settings
        ]
        if not (self.restarts and evolved):
            return
        plain = replace(evolved[0], params=evolved[0].params | {"evolve": "none"})
        trials = plain.trials(study.model_copy(update={"repeats": self.restarts * study.repeats}))
        for number, roles in enumerate(folds, 1):
            done = rerun(
                setup, [replace(trial, roles=roles) for trial in trials], executor, progress, "restarts"
            )
            rows = done[0].target_rows
            tried = np.concatenate([each.predictions for each in done])
            losses = np.reshape(
                [pooled_loss(rows, one, study.objective, Role.VALIDATION) for one in tried],
                (study.repeats, -1),
            )
            best = tried[self.restarts * np.arange(study.repeats) + losses.argmin(axis=1)]
            yield number, f"the best of {self.restarts} restarts", replace(done[0], predictions=best)

    def folds(self, setup: PreparedStudy) -> list[np.ndarray]:
        """The roles of the target rows in each group. The groups are spread evenly over the record, and do not overlap."""
        problem = setup.problem
        usable = np.flatnonzero((problem.complete & (problem.roles != Role.UNUSED)).all(axis=1))
        series = (setup.table.position == 0).cumsum()[usable]
        blocks = [
            rows[start : start + self.rows]
            for rows in np.split(usable, np.flatnonzero(np.diff(series)) + 1)
            for start in range(0, len(rows) - self.rows + 1, self.rows)
        ]
        chosen = np.linspace(0, len(blocks) - 1, min(self.count, len(blocks)), dtype=int)
        return [self._roles(setup, blocks[number]) for number in chosen]

    def _roles(self, setup: PreparedStudy, rows: np.ndarray) -> np.ndarray:
        """A row whose inputs may have been filled from a later period of its group is left out."""
        roles = np.full_like(setup.problem.roles, Role.UNUSED)
        test = round(self.rows * (1 - self.test_share))
        validation = round(test * (1 - VALIDATION_SHARE))
        roles[rows[:validation]] = Role.TRAIN
        roles[rows[validation:test]] = Role.VALIDATION
        roles[rows[test:]] = Role.TEST
        reach = max((getattr(step, "reach", 0) for step in setup.steps.values()), default=0)
        for edge in rows[[validation, test]]:
            near = np.arange(max(0, edge - reach), edge)
            for name in set(setup.task.inputs) & set(setup.table.filled):
                roles[near[setup.table.filled[name][near]]] = Role.UNUSED
        return roles
