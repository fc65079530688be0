"""Fitting a study without tracking or a report."""

import json

from safetensors import safe_open

from fluxml.evaluation.fitting import fit_candidates, held_out
from fluxml.evaluation.preparation import prepare_study
from fluxml.evaluation.results import Results
from fluxml.evaluation.scoring import score_fit
from fluxml.evaluation.study import Study
from fluxml.execution.executor import Executor
from fluxml.io.read import frame_to_table
from fluxml.models import registry
from fluxml.settings import nested
from fluxml.studies.loading import load_study

SMALL = {"epochs": 3, "channels": 8, "width": 4, "trees": 20, "generations": 2, "population": 12, "rounds": 1}


def small_params(task, names):
    return {n: {k: v for k, v in SMALL.items() if k in registry(task)[n]().get_params()} for n in names}


def setup_of(study, raw, overrides):
    """`study` is a built-in name, or {} for a study of the overrides alone."""
    settings = load_study(study, overrides) if study else Study.parse(nested({"name": "own"} | overrides))
    return prepare_study(settings, frame_to_table(raw, settings.data, "test"))


def results_of(study, raw, overrides):
    setup = setup_of(study, raw, overrides)
    target_rows = held_out(setup)
    fits = fit_candidates(setup, setup.candidates, Executor(1))
    return Results(
        setup, target_rows, {fit.candidate.label: score_fit(setup.task, target_rows, fit) for fit in fits}
    )


def fitted_state(results, folder):
    """The choice of model, and all that would be saved of each candidate."""
    state = {"best": results.best}
    for number, label in enumerate(results.scored):
        Results(results.setup, results.target_rows, results.scored, label).predictor().save(
            folder / str(number)
        )
        state[label] = json.loads((folder / str(number) / "predictor.json").read_text())
        for path in (folder / str(number)).glob("*.safetensors"):
            with safe_open(path, "numpy") as file:
                arrays = {key: file.get_tensor(key).tobytes() for key in file.keys()}  # noqa: SIM118
                state[label, path.name] = (file.metadata(), arrays)
    return state
