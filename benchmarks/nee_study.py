"""The five published NEE models, ten repeats each, beside a plain script of the published settings."""

import math
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from scipy.special import expit
from sklearn.svm import SVR

from benchmarks._towers import (
    FILE,
    INPUTS,
    PlainAnn,
    PlainLstm,
    PlainTcn,
    Tower,
    load_tower,
    plain_predict,
    plain_train,
)
from benchmarks.harness import Bench, Row, timed
from fluxml.evaluation.core import carry_out
from fluxml.evaluation.preparation import plan_study
from fluxml.execution.executor import Executor
from fluxml.io.read import read_table
from fluxml.studies.loading import load_study
from fluxml.system.process import tune_process

REPEATS = 10
MODELS = ["tcn", "lstm", "ann", "svr", "elm"]
NETWORKS = {
    "tcn": (PlainTcn, 10, 512, 1e-3),
    "lstm": (PlainLstm, 120, 256, 1e-4),
    "ann": (PlainAnn, 30, 256, 1e-3),
}
TOLERANCE = 0.005


def plain_script(bench: Bench, tower: Tower, names: list[str]) -> dict[str, tuple[float, float]]:
    """Each model's seconds for all repeats, and its test R².

    Ten plain TCNs take hours on a CPU, so one repeat of each model is run and its time counted ten
    times. The SVR has no seed, and counts once.
    """
    x, y = tower.standardised(bench.device)
    rows, values, wanted = np.append(tower.train, tower.validation), x.cpu().numpy(), y.cpu().numpy()

    def network(name: str) -> torch.Tensor:
        kind, *settings = NETWORKS[name]
        return plain_predict(plain_train(kind, x, y, rows, 0, *settings)[0], x, tower.test)

    def svr(_: str) -> torch.Tensor:
        return torch.tensor(SVR(C=1).fit(values[rows], wanted[rows]).predict(values[tower.test]))

    def elm(_: str) -> torch.Tensor:
        rng = np.random.default_rng(0)
        hidden = expit(values @ rng.uniform(-1, 1, (len(INPUTS), 100)) + rng.uniform(0, 1, 100))
        return torch.tensor(hidden[tower.test] @ np.linalg.lstsq(hidden[rows], wanted[rows])[0])

    found = {}
    for name in names:
        seconds, predicted = timed(partial({"svr": svr, "elm": elm}.get(name, network), name))
        r2 = 1 - tower.rmse(predicted, tower.test) ** 2 / tower.y[tower.test].var()
        found[name] = seconds * (1 if name == "svr" else REPEATS), r2
    return found


def fluxml_study(bench: Bench) -> dict[str, float]:
    """Each model's mean test R² over single repeats, with default settings, validation and refit."""
    split = {"train_from": "2014-01-01", "test_from": "2017-01-01", "test_to": "2017-12-31"}
    params = {name: {"device": bench.device} for name in NETWORKS}
    study = load_study(
        "nee",
        {"inputs": list(INPUTS), "models": MODELS, "repeats": REPEATS, "split": split, "params": params},
    )
    plan = plan_study(study, read_table([bench.real_file(FILE)]))
    plan = plan.changed(
        lambda fold: replace(fold, candidates=[c for c in fold.candidates if c.model in MODELS])
    )
    scores = carry_out(plan, Executor(bench.threads)).scores
    return dict(scores.query("split == 'test' and repeat != 'ensemble'").groupby("model")["r2"].mean())


def measure(bench: Bench) -> Iterator[Row]:
    """The plain TCN takes as long as all the rest, so it has a process of its own."""
    tower, spawn = load_tower(bench), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, tune_process) as other:
        tcn = other.submit(plain_script, bench, tower, MODELS[:1])
        ours, our_r2 = timed(lambda: fluxml_study(bench))
        plain = plain_script(bench, tower, MODELS[1:]) | tcn.result()
    theirs = math.fsum(seconds for seconds, _ in plain.values())
    yield Row(
        "the NEE study, five models × ten repeats",
        f"{ours:.0f} s",
        f"a plain script of the published settings: {theirs:,.0f} s, from one repeat",
        f"{theirs / ours:.0f} times",
        "10 times",
        bool(theirs / ours >= 10 and all(our_r2[name] >= plain[name][1] - TOLERANCE for name in MODELS)),
        "test R² " + "; ".join(f"{name} {our_r2[name]:.3f} and {plain[name][1]:.3f}" for name in MODELS),
    )
