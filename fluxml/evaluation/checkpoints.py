"""Keeping each finished fit on disk until its command is done, so that a killed one resumes."""

import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

import fluxml
from fluxml.data.table import DAY
from fluxml.evaluation.preparation import PreparedStudy
from fluxml.execution.executor import Executor
from fluxml.models import registry
from fluxml.models.storage import load_model, save_model
from fluxml.pipeline.ensemble import Ensemble
from fluxml.pipeline.trial import Outcome, Problem, Trial, run_trial
from fluxml.system.folders import state_folder
from fluxml.system.versions import versions

KEPT_SECONDS = 30 * DAY


class Checkpointed(Executor):
    """Another executor, whose trials are not run again if `folder` has their outcome."""

    def __init__(self, executor: Executor, folder: Path) -> None:
        self.executor, self.folder, self.threads = executor, folder, executor.threads

    def outcomes(
        self, function: Callable[[Any, Any], Any], shared: Any, jobs: Sequence[Any]
    ) -> Generator[tuple[int, Any]]:
        assert function is run_trial
        places, missing = [self.folder / _key(shared, trial) for trial in jobs], []
        for number, place in enumerate(places):
            if outcome := _load(place, shared, jobs[number]):
                yield number, outcome
            else:
                missing.append(number)
        with closing(self.executor.outcomes(function, shared, [jobs[each] for each in missing])) as ends:
            for index, result in ends:
                if isinstance(result, Outcome):
                    with suppress(OSError, TypeError):  # a full disk costs only the chance to resume
                        _save(result, places[missing[index]])
                yield missing[index], result


@contextmanager
def resumable(executor: Executor, setup: PreparedStudy) -> Iterator[Executor]:
    """The fits go when the block ends well. They serve only the same data, settings and code, so they need no format."""
    study = setup.study.model_dump(mode="json", exclude={"analyses", "registry", "presets"})
    code = [path.read_bytes() for path in sorted(Path(fluxml.__file__).parent.rglob("*.py"))]
    facts = [study, setup.digest, setup.source.sites.to_json(), executor.threads, versions()]
    folder = state_folder() / "fits" / _digest(json.dumps(facts, sort_keys=True).encode(), *code)
    with suppress(OSError):
        for old in folder.parent.iterdir():
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(old)
    yield Checkpointed(executor, folder)
    shutil.rmtree(folder, ignore_errors=True)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def _key(problem: Problem, trial: Trial) -> str:
    """The roles tell the folds apart. A model from another package may have been edited since."""
    file = getattr(sys.modules.get(registry(problem.task)[trial.model].__module__), "__file__", None)
    code = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return _digest(repr(trial).encode(), problem.roles.tobytes(), problem.y.tobytes(), code)


def _save(outcome: Outcome, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=place.parent) as scratch:
        (stage := Path(scratch, "fit")).mkdir()
        for r, parts in enumerate(outcome.ensemble.repeats):
            for p, model in enumerate(parts):
                save_model(model, stage / f"{r}-{p}")
        arrays = {"output": outcome.output, "spread": outcome.spread}
        save_file({k: np.ascontiguousarray(v) for k, v in arrays.items() if v is not None}, stage / "arrays")
        facts = [len(outcome.ensemble.repeats[0]), outcome.seconds, outcome.node, outcome.device]
        (stage / "facts").write_text(json.dumps(facts))
        stage.rename(place)


def _load(place: Path, problem: Problem, trial: Trial) -> Outcome | None:
    with suppress(OSError, ValueError, SafetensorError):
        parts, *facts = json.loads((place / "facts").read_bytes())
        kind, arrays = registry(problem.task)[trial.model], load_file(place / "arrays")
        repeats = [
            [load_model(kind, place / f"{r}-{p}") for p in range(parts)] for r in range(len(trial.seeds))
        ]
        return Outcome(
            Ensemble(trial.model, trial.inputs, repeats), arrays["output"], arrays.get("spread"), *facts
        )
    return None
