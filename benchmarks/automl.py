"""A sweep over all models beside FLAML and beside the default study, in test RMSE.

FLAML gets the trees' features (current values, lags and trailing means), the same validation year and as many CPU-seconds
as the sweep took with its closing comparison. It too is then refitted on training and validation rows.
"""

import os
import time
from collections.abc import Iterable
from statistics import fmean

import numpy as np
from flaml import AutoML

import fluxml
from benchmarks.harness import Bench, Row
from fluxml.data.splits import Role
from fluxml.evaluation.results import Results
from fluxml.execution import Executor

FILES = [
    "flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz",
    "flux/US-Me2_2004-2007.csv.gz",
    "towers/US-Dix.parquet",
    "towers/US-xDC.parquet",
]
LEARNERS = [
    "lgbm",
    "rf",
    "xgboost",
    "extra_tree",
    "xgb_limitdepth",
]  # its defaults, but for one that refuses NaN
SEARCH_SECONDS = float(os.environ.get("FLUXML_BENCH_SECONDS", 420))  # the closing comparison comes on top


def measure(bench: Bench) -> Iterable[Row]:
    gains = []
    for name in FILES:
        table, keys = (
            fluxml.read(bench.real_file(name)),
            {"track": False, "executor": Executor(bench.threads, "cpu")},
        )
        default = _rmse(fluxml.run("nee", table, **keys).results)
        started = time.process_time()
        results = fluxml.sweep("nee", table, model="all", timeout=SEARCH_SECONDS, **keys).results
        seconds = time.process_time() - started
        ours, theirs = _rmse(results), _flaml(results, seconds / bench.threads, bench.threads)
        gains.append(1 - ours / theirs)
        beside = f"FLAML {theirs:.3f}, default study {default:.3f}"
        work = f"{table.name}, {seconds:.0f} CPU-seconds a side"
        yield Row(
            work,
            f"{ours:.3f} ({results.best})",
            beside,
            f"{gains[-1]:.1%} below FLAML",
            "no worse than the default",
            ours <= default,
        )
    yield Row("the mean", "", "", f"{fmean(gains):.1%} below FLAML", "at least 4 %", fmean(gains) >= 0.04)


def _rmse(results: Results) -> float:
    return float(results.comparison.loc[results.chosen, "loss"])


def _flaml(results: Results, seconds: float, threads: int) -> float:
    problem = results.setup.problem
    x, y, roles, whole = problem.x.summary(), problem.y[:, 0], problem.roles[:, 0], problem.complete[:, 0]
    train, validation, test = (
        roles == Role.TRAIN,
        (roles == Role.VALIDATION) & whole,
        (roles == Role.TEST) & whole,
    )
    search = AutoML(
        task="regression", metric="rmse", n_jobs=threads, seed=0, verbose=0, estimator_list=LEARNERS
    )
    search.fit(x[train], y[train], X_val=x[validation], y_val=y[validation], time_budget=seconds)
    both = train | (roles == Role.VALIDATION)
    search.model.fit(x[both], y[both])
    return float(np.sqrt(np.mean((search.model.predict(x[test]) - y[test]) ** 2)))
