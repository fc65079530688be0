"""Fitting a study without tracking or a report."""

import json
from dataclasses import replace

from safetensors import safe_open

from fluxml.evaluation.core import evaluate
from fluxml.evaluation.preparation import plan_study
from fluxml.io.read import frame_to_table
from fluxml.io.sites import with_sites
from fluxml.models import registry
from fluxml.studies.loading import load_study

SMALL = {"epochs": 3, "channels": 8, "width": 4, "trees": 20, "generations": 2, "population": 12, "rounds": 1}


def small_params(task, names):
    return {n: {k: v for k, v in SMALL.items() if k in registry(task)[n]().get_params()} for n in names}


def study_and_table(study, raw, overrides):
    settings = load_study(study, overrides)
    return settings, with_sites(frame_to_table(raw, settings.data, "test"), settings.data.sites)


def setup_of(*arguments):
    return plan_study(*study_and_table(*arguments)).folds[-1]


def results_of(*arguments):
    return evaluate(*study_and_table(*arguments))


def fitted_state(results, folder, fold_index=-1):
    """A fold's choice of model, and all that would be saved of each candidate."""
    fold = results.folds[fold_index]
    state = {"best": fold.best}
    for number, label in enumerate(fold.scored):
        replace(fold, best=label).predictor().save(folder / str(number))
        state[label] = json.loads((folder / str(number) / "predictor.json").read_text())
        for path in (folder / str(number)).glob("*.safetensors"):
            with safe_open(path, "numpy") as file:
                arrays = {key: file.get_tensor(key).tobytes() for key in file.keys()}  # noqa: SIM118
                state[label, path.name] = (file.metadata(), arrays)
    return state
