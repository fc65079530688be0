"""A paragraph on the methods, to paste into a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

import fluxml
from fluxml.data.splits import Role
from fluxml.data.table import Table
from fluxml.evaluation.results import Results
from fluxml.io.time.spacing import in_words
from fluxml.report.page import ReportTable, Section
from fluxml.report.sections.verdict import objective_label

LIBRARIES = {"torch": "PyTorch", "lightgbm": "LightGBM", "scikit-learn": "scikit-learn"}
NAMED = 12  # inputs


def software(versions: Mapping[str, str]) -> str:
    libraries = ", ".join(f"{name} {versions[package]}" for package, name in LIBRARIES.items())
    return f"fluxml {fluxml.__version__} ({libraries})"


def record_name(table: Table) -> str:
    return f"the simulated record {table.name}" if table.simulated else table.name


def study_methods(results: Results, versions: Mapping[str, str], search: Sequence[str]) -> Section:
    setup = results.setup
    study = setup.study
    task = setup.task
    table = setup.table
    inputs = ", ".join(task.inputs[:NAMED]) + (
        f" and {len(task.inputs) - NAMED} more" if len(task.inputs) > NAMED else ""
    )
    targets = ", ".join(map(table.label, task.targets))
    aim = f"estimated {targets} from {inputs}"
    if task.family == "forecast":
        horizon = setup.target_rows["lead"].max()
        aim = f"forecast {targets} up to {_counted(horizon, 'step')} ahead from past values"
        if inputs:
            aim += f" and {inputs}"
    prepared = f", after the preparation steps {', '.join(setup.steps)}" if setup.steps else ""
    repeats = f"once, with the seed {study.seed}"
    if study.repeats > 1:
        repeats = f"{study.repeats} times, from seed {study.seed}, and their predictions averaged"
    sentences = [
        f"We {aim} in {record_name(table)} ({len(table.series)} series, steps of "
        f"{in_words(table.step)}), with {software(versions)}{prepared}.",
        f"Models read at most {_counted(task.history, 'step')}.",
        "Only measured values of the target were trained on and scored.",
        _periods(results),
        *search,
        f"We compared {', '.join(results.scored)}. Models that depend on chance were fitted {repeats}.",
        f"{_choice(results)}, and refitted all models on the training and validation rows before testing.",
        "The 90 % prediction intervals are split-conformal, from the validation errors. Differences in test error were "
        "tested by a block bootstrap over time, with Holm's correction.",
    ]
    settings = [(label, _listed(scored.fit.settings)) for label, scored in results.scored.items()]
    frame = pd.DataFrame(settings, columns=["model", "settings"])
    caption = "Each model's settings in the last fold." if results.has_folds else "Each model's settings."
    return Section(
        "Methods, for a paper",
        [" ".join(sentences)],
        [ReportTable("settings", caption, frame)],
    )


def _choice(results: Results) -> str:
    criterion = f"validation {objective_label(results)}"
    if results.has_folds:
        winners = ", ".join(fold.best for fold in results.folds)
        return f"In each fold we chose a model by that fold's own {criterion} ({winners})"
    weights = ", ".join(f"{weight:.2f} {label}" for label, weight in results.headline.fit.weights.items())
    chosen = f"{results.chosen} ({weights})" if weights else results.chosen
    return f"We chose {chosen} by its {criterion}"


def _counted(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number} {thing}s"


def _listed(settings: Mapping[str, Any]) -> str:
    left_out = ("model", "inputs", "device", "weight")
    return ", ".join(
        f"{name} {value}" for name, value in settings.items() if value is not None and name not in left_out
    )


def _periods(results: Results) -> str:
    setup = results.setup
    if setup.split.months:
        return f"Whole months were held out for validation and testing in {_counted(len(results.folds), 'turn')}."
    times = setup.target_rows.groupby("role")["time"]
    train, validation, test = (
        f"{times.min()[role]:%Y-%m-%d} to {times.max()[role]:%Y-%m-%d}"
        for role in (Role.TRAIN, Role.VALIDATION, Role.TEST)
    )
    start = f"Of {len(results.folds)} successive folds, the last" if results.has_folds else "The study"
    own = ", each series on its own last years" if setup.split.own else ""
    return f"{start} trained on {train}, validated on {validation} and tested on {test}{own}."
