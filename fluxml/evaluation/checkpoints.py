"""Keeping each finished fit on disk, so that a command that was killed does not repeat it.

A fit serves only the very same samples, settings and code, so its files need no format version.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from fluxml.execution.executor import Executor
from fluxml.models import registry
from fluxml.models.storage import load_model, save_model
from fluxml.pipeline.ensemble import Ensemble
from fluxml.pipeline.trial import Outcome, Problem, Trial, run_trial
from fluxml.system.versions import code_digest


def run_trials(
    executor: Executor, problem: Problem, trials: Sequence[Trial], checkpoints: Path | None
) -> Iterator[tuple[int, Outcome]]:
    """Yield each trial's number and outcome. A trial whose outcome is in the folder `checkpoints` is not run."""
    if checkpoints is None:
        yield from executor.map(run_trial, problem, trials)
        return
    samples = joblib.hash(problem)
    places = []
    missing = []
    for number, trial in enumerate(trials):
        code = code_digest(registry(problem.task)[trial.model])
        places.append(checkpoints / joblib.hash([samples, trial, executor.threads, code]))
        if outcome := _load(places[number], problem, trial):
            yield number, outcome
        else:
            missing.append(number)
    for index, outcome in executor.map(run_trial, problem, [trials[number] for number in missing]):
        number = missing[index]
        with suppress(OSError, TypeError):  # a full disk costs only the chance to resume
            _save(outcome, places[number])
        yield number, outcome


def _save(outcome: Outcome, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=place.parent) as scratch:
        stage = Path(scratch, "fit")
        stage.mkdir()
        for repeat, parts in enumerate(outcome.ensemble.repeats):
            for part, model in enumerate(parts):
                save_model(model, stage / f"{repeat}-{part}")
        arrays = {"output": np.ascontiguousarray(outcome.output)}
        if outcome.spread is not None:
            arrays["spread"] = np.ascontiguousarray(outcome.spread)
        save_file(arrays, stage / "arrays")
        facts = {
            "parts": len(outcome.ensemble.repeats[0]),
            "seconds": outcome.seconds,
            "node": outcome.node,
            "device": outcome.device,
        }
        (stage / "facts").write_text(json.dumps(facts))
        stage.rename(place)


def _load(place: Path, problem: Problem, trial: Trial) -> Outcome | None:
    kind = registry(problem.task)[trial.model]
    try:
        facts = json.loads((place / "facts").read_bytes())
        arrays = load_file(place / "arrays")
        repeats = [
            [load_model(kind, place / f"{repeat}-{part}") for part in range(facts["parts"])]
            for repeat in range(len(trial.seeds))
        ]
    except (OSError, ValueError, SafetensorError):
        return None
    ensemble = Ensemble(trial.model, trial.inputs, repeats)
    return Outcome(
        ensemble, arrays["output"], arrays.get("spread"), facts["seconds"], facts["node"], facts["device"]
    )
