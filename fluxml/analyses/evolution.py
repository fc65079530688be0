"""What a search for starting weights gains over random search, plain initialisation and restarts."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from scipy import stats

from fluxml.analysis.significance import ALPHA, compare_losses
from fluxml.data.splits import Role
from fluxml.evaluation.fitting import Fit
from fluxml.evaluation.reruns import Leading, Rerun, leading, rerun
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import counted, pooled_loss, row_losses
from fluxml.evolution import optimiser
from fluxml.execution.executor import Executor
from fluxml.execution.progress import Progress
from fluxml.models.base import Curves
from fluxml.pipeline.trial import Trial
from fluxml.report.figures.searches import fitness_curves
from fluxml.report.page import Figure, ReportTable, Section
from fluxml.report.sections.verdict import objective_label
from fluxml.studies.analysis import Analysis

EVOLVED = "evolution"
RANDOM = "random search"
PLAIN = "plain initialisation"


class Evolution(Analysis):
    leading: Leading = 1  # how many of the evolved variants get the controls
    restarts: int = Field(30, ge=0, le=1000)  # the most full trainings that one repeat of that control gets

    def run(self, results: Results, executor: Executor, progress: Progress) -> list[Section]:
        fits = leading(
            results, self.leading, lambda fit: fit.candidate.settings.get("evolve") in ("ga", "mea")
        )
        if not fits:
            return []
        arms = {fit.candidate.label: self._arms(results, fit, executor, progress) for fit in fits}
        compared = {label: _compared(results, each) for label, each in arms.items()}
        curves = {label: {arm: each[arm].curves for arm in (EVOLVED, RANDOM)} for label, each in arms.items()}
        caption = (
            f"Mean test {objective_label(results)} of single repeats, and the gain over each control. A "
            "difference counts if it stands out among the repeats (Welch's test) and in a block bootstrap over time."
        )
        table = pd.concat(compared, names=["model", "start"]).reset_index()
        tables = [ReportTable("evolution", caption, table)]
        caption = (
            "Fitness (an error on scaled training rows; lower is better) at the end of each generation, as the mean "
            "over the repeats."
        )
        logged = {
            f"{label.replace('/', '.')}.{arm.split()[0]}.{name}": pd.DataFrame(
                [repeat[name] for repeat in repeats]
            )
            .mean()
            .tolist()
            for label, each in curves.items()
            for arm, repeats in each.items()
            for name in ("best_fitness", "mean_fitness", "plain_fitness", "evaluations")
        }
        text = list(dict.fromkeys(map(_described, fits)))
        if any(len(each) > 3 for each in arms.values()):
            text.append(
                "The restarts are full trainings from plain weights, of which the best on validation rows is kept. "
                f"As many are made (at most {self.restarts}) as pass the same number of rows through a network as "
                "the search and its training."
            )
        points = [_sentence(label, table) for label, table in compared.items()]
        figures = [Figure.of("evolution", caption, fitness_curves, curves)]
        return [Section("Evolution", text, tables, figures, points, logged)]

    def _arms(self, results: Results, fit: Fit, executor: Executor, progress: Progress) -> dict[str, Rerun]:
        """The repeats of the evolved model, and of each control."""
        setup = results.setup
        first = fit.ensemble.first
        candidate = fit.candidate
        run = partial(rerun, setup, executor=executor, progress=progress)
        plain = replace(candidate, params=candidate.params | {"evolve": "none"})
        drawn = [
            Trial(
                candidate.model,
                candidate.inputs,
                (seed,),
                candidate.params | _as_random(curves, fit.candidate.settings),
            )
            for seed, curves in enumerate(fit.curves, setup.study.seed)
        ]
        arms = {
            EVOLVED: Rerun(results.target_rows, fit.predictions, fit.curves, fit.seconds),
            RANDOM: _joined(run(drawn, what=RANDOM)),
            PLAIN: _joined(run(plain.trials(setup.study), what=PLAIN)),
        }
        if self.restarts and hasattr(first, "search_cost_"):
            count = min(self.restarts, 1 + math.ceil(first.search_cost_))
            repeats = len(fit.predictions)
            many = plain.trials(setup.study.model_copy(update={"repeats": count * repeats}))
            tried = _joined(run([replace(trial, refit=False) for trial in many], what="restarts"))
            losses = _losses(results, tried, Role.VALIDATION).reshape(repeats, count)
            seeds = setup.study.seed + count * np.arange(repeats) + losses.argmin(axis=1)
            best = _joined(run([replace(many[0], seeds=tuple(seeds.tolist()))], what="best restarts"))
            arms[f"the best of {count} restarts"] = replace(best, seconds=tried.seconds + best.seconds)
        return arms


def _described(fit: Fit) -> str:
    settings = fit.candidate.settings
    search = optimiser(settings["evolve"], settings).model_dump()
    listed = ", ".join(f"{key} {str(value).lower()}" for key, value in search.items())
    return f"The search of {fit.candidate.model} is {settings['evolve'].upper()}, with {listed}."


def _as_random(curves: Curves, settings: dict[str, Any]) -> dict[str, Any]:
    """Random search with the budget that one repeat's search used."""
    budget = {"evaluations": curves["evaluations"][-1], "generations": len(curves["evaluations"]) - 1}
    return {"evolve": "random"} | {key: value for key, value in budget.items() if key in settings}


def _joined(parts: list[Rerun]) -> Rerun:
    predictions = np.concatenate([part.predictions for part in parts])
    curves = [each for part in parts for each in part.curves]
    return Rerun(parts[0].target_rows, predictions, curves, sum(part.seconds for part in parts))


def _losses(results: Results, arm: Rerun, role: Role) -> np.ndarray:
    return np.array(
        [pooled_loss(arm.target_rows, one, results.setup.study.objective, role) for one in arm.predictions]
    )


def _compared(results: Results, arms: dict[str, Rerun]) -> pd.DataFrame:
    study = results.setup.study
    target_rows = results.target_rows
    rows = counted(target_rows, study.objective, Role.TEST)
    by_row = {
        name: np.mean(
            [row_losses(target_rows, one, study.objective)[rows] for one in arm.predictions], axis=0
        )
        for name, arm in arms.items()
    }
    time = target_rows["time"][rows].to_numpy()
    p = compare_losses(pd.DataFrame(by_row), time, EVOLVED, study.objective == "rmse", study.seed)["p"]
    losses = pd.DataFrame({name: _losses(results, arm, Role.TEST) for name, arm in arms.items()})
    mean = losses.mean()
    spread = losses.std()
    n = len(losses)
    logs = np.log(losses)  # a larger error also varies more
    centre = logs.mean()
    scatter = logs.std()
    welch = stats.ttest_ind_from_stats(
        centre, scatter, n, centre[EVOLVED], scatter[EVOLVED], n, equal_var=False
    )
    p = np.maximum(p, welch.pvalue)
    gain = (100 * (1 - mean[EVOLVED] / mean)).drop(EVOLVED).reindex(mean.index)
    outcome = np.select(
        [gain.isna(), p.isna(), p >= ALPHA, gain > 0],
        ["", "too few repeats or rows to tell", "within noise", "better"],
        "worse",
    )
    searched = {
        name: [c["evaluations"][-1] for c in arm.curves if "evaluations" in c] for name, arm in arms.items()
    }
    return pd.DataFrame(
        {
            "evaluations": {name: round(np.mean(counts or [0])) for name, counts in searched.items()},
            "seconds a repeat": {name: arm.seconds / n for name, arm in arms.items()},
            objective_label(results): mean,
            "SD": spread,
            "gain %": gain,
            "p": p,
            "evolution is": pd.Series(outcome, mean.index),
        }
    )


def _sentence(label: str, table: pd.DataFrame) -> str:
    parts = [
        f"{abs(row['gain %']):.1f} % {'below' if row['gain %'] > 0 else 'above'} that of {name} "
        f"({'more than the noise' if row['evolution is'] in ('better', 'worse') else row['evolution is']})"
        for name, row in table.drop(EVOLVED).iterrows()
    ]
    return f"The test error of {label} is {', '.join(parts[:-1])} and {parts[-1]}."
