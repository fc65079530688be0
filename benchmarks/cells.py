"""The river network's training time with ConvMGM, ConvGRU and ConvLSTM cells of equal width."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Bench, Row, timed
from fluxml.data.splits import Role
from fluxml.evaluation.preparation import plan_study
from fluxml.io.read import read_table
from fluxml.models import registry
from fluxml.studies.loading import load_study

SEEDS, WIDTH = 2, 48
TARGET = 0.43


def measure(bench: Bench) -> Iterator[Row]:
    """On the Rhine: 2016 trains and 2017 scores. Each cell gets the same epochs, batches and seeds."""
    study = load_study("river", {"horizon": 12, "split.test_from": "2018-01-01"})
    problem = plan_study(study, read_table([bench.real_file("river/rhine_6h.csv.gz")])).folds[-1].problem
    train, held_out = (
        np.where(problem.roles == role, problem.y, np.nan) for role in (Role.TRAIN, Role.VALIDATION)
    )
    rows = np.isfinite(train).any(axis=(1, 2, 3))
    found = {}
    for name in ("cm_c3d", "conv_gru", "conv_lstm"):
        models = [
            registry("forecast")[name](width=WIDTH, device=bench.device, random_state=seed)
            for seed in range(SEEDS)
        ]
        seconds = min(timed(partial(model.fit, problem.x[rows], train[rows]))[0] for model in models)
        found[name] = (
            seconds,
            np.mean([np.nanmean(np.abs(model.predict(problem.x) - held_out)) for model in models]),
        )
    ours, our_error = found.pop("cm_c3d")
    for cell, (theirs, their_error) in zip(["ConvGRU", "ConvLSTM"], found.values(), strict=True):
        yield Row(
            f"river network with ConvMGM at width {WIDTH}, training time",
            f"{ours:.1f} s",
            f"with {cell}: {theirs:.1f} s",
            f"{1 - ours / theirs:.0%} less",
            f"{TARGET:.0%} less",
            bool(1 - ours / theirs >= TARGET and our_error <= 1.03 * their_error),
            f"scaled MAE {our_error:.3f} and {their_error:.3f}",
        )
