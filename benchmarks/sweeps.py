"""What a sweep adds to each trial, beside Ray Tune, and what a second worker gains.

Both are steady rates, taken between the arrivals of two trials in the store, so the start of Ray counts on neither side.
Both sides use TPE, two long-lived workers of one thread, and a child run a trial in a SQLite store.
"""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from benchmarks.harness import Bench, Row
from fluxml.data.simulated.tower import simulate
from fluxml.execution import open_executor
from fluxml.execution.connection import private_ray
from fluxml.execution.placement import Request
from fluxml.studies.loading import load_study
from fluxml.studies.sweep import SweepOptions, open_sweep
from fluxml.tracking.store import connect, tracking_uri

EMPTY_TRIALS, EMPTY_WARM_UP = 400, 200
NETWORK_TRIALS, NETWORK_WARM_UP = 24, 4
STUDY = {"inputs": ["LE", "H", "NETRAD"], "repeats": 1, "baselines": ["ridge"], "history": 1}


def measure(bench: Bench) -> Iterable[Row]:
    with TemporaryDirectory() as folder, contextlib.chdir(folder), mock.patch.dict(os.environ):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        simulate(days=20).to_csv("small.csv", index=False)
        simulate(days=365).to_csv("year.csv", index=False)

        ours = _pace(_sweep("ridge", "alpha", {}, "small.csv", EMPTY_TRIALS, 2, "cpu"), EMPTY_WARM_UP)
        theirs = _pace(_tune(Path(folder)), EMPTY_WARM_UP)
        yield Row(
            "overhead a trial, tracking included",
            f"{1000 * ours:.0f} ms, with a small ridge fit",
            f"Ray Tune, OptunaSearch, reused actors, MLflow callback, no fit: {1000 * theirs:.0f} ms",
            f"{ours / theirs:.2f} of Tune's",
            "at most 0.25",
            ours / theirs <= 0.25,
        )

        network = "ann", "learning_rate", {"epochs": 40, "patience": 40}, "year.csv", NETWORK_TRIALS
        one, two = (_pace(_sweep(*network, workers, bench.device), NETWORK_WARM_UP) for workers in (1, 2))
        yield Row(
            "ANN trials of equal length, one thread each",
            f"two workers: {60 / two:.0f} a minute",
            f"one worker: {60 / one:.0f} a minute",
            f"{one / two:.2f} times",
            "at least 1.7",
            one / two >= 1.7,
        )


def _pace(ends: list[float], warm_up: int) -> float:
    """Seconds a trial."""
    return (ends[-1] - ends[warm_up - 1]) / (len(ends) - warm_up)


def _sweep(
    model: str, setting: str, params: dict[str, Any], data: str, trials: int, workers: int, device: str
) -> list[float]:
    """When each trial had arrived in the store, as a thread that asks it every 50 ms sees it."""
    Path("space.yaml").write_text(f"{setting}: {{type: float, low: 0.001, high: 0.01}}")
    study = load_study("nee", STUDY | {f"params.{model}": params})
    options = SweepOptions(
        model=model, trials=trials, space=Path("space.yaml"), name=f"{model}{workers}", pruner="none"
    )
    ends: list[float] = []
    connect()
    finished = "SELECT count(*) FROM runs WHERE name LIKE 'trial %' AND status = 'FINISHED'"

    def watch() -> None:
        with contextlib.closing(sqlite3.connect("mlflow.db", timeout=60)) as store:
            (before,) = store.execute(finished).fetchone()
            while len(ends) < trials:
                time.sleep(0.05)
                (count,) = store.execute(finished).fetchone()
                ends.extend([time.perf_counter()] * (count - before - len(ends)))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    with open_sweep(study, options, [data]) as sweep, open_executor(workers, device=device) as executor:
        sweep.run(executor)
    watcher.join()
    return ends


def _tune(folder: Path) -> list[float]:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    ends = []

    class Note(tune.Callback):
        def on_trial_complete(self, **others: Any) -> None:
            ends.append(time.perf_counter())

    connect()
    callbacks = [MLflowLoggerCallback(tracking_uri(), experiment_name="tune"), Note()]
    search = OptunaSearch(seed=0)
    with private_ray(Request(2, 0, "cpu", 1)):
        tune.Tuner(
            lambda config: {"loss": config["alpha"]},
            param_space={"alpha": tune.uniform(0.001, 0.01)},
            tune_config=tune.TuneConfig(
                mode="min",
                metric="loss",
                search_alg=search,
                num_samples=EMPTY_TRIALS,
                max_concurrent_trials=2,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(folder / "tune"), callbacks=callbacks, verbose=0),
        ).fit()
    return ends
