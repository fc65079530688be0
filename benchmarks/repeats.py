"""Ten repeats of the published ANN and LSTM, beside the same ten trained one after another."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.base import clone

from benchmarks._towers import PlainAnn, PlainLstm, load_tower, plain_predict, plain_train
from benchmarks.harness import Bench, Row, timed
from fluxml.analysis.scores import scores
from fluxml.models.base import Examples
from fluxml.models.estimate.ann import Ann
from fluxml.models.estimate.lstm import Lstm

REPEATS, EPOCHS, BATCH, RATE = 10, 10, 256, 1e-3
TOLERANCE = 1.03
SAME_WORK = {
    "epochs": EPOCHS,
    "batch_size": BATCH,
    "learning_rate": RATE,
    "schedule": "constant",
    "weight_decay": 0,
    "averaging": False,
}


def measure(bench: Bench) -> Iterator[Row]:
    tower = load_tower(bench)
    x, y = tower.standardised(bench.device)
    cases = [
        ("ANN", PlainAnn, Ann, {}),
        ("LSTM", PlainLstm, Lstm, {"window": 10, "gap_flags": False}),
    ]
    for name, plain, kind, shape in cases:
        plain_train(plain, x, y, tower.train, 0, 1, BATCH, RATE)  # a warm-up, as fluxml has below
        trained = [
            plain_train(plain, x, y, tower.train, seed, EPOCHS, BATCH, RATE) for seed in range(REPEATS)
        ]
        theirs = sum(seconds for _, seconds in trained)
        their_error = np.mean(
            [tower.rmse(plain_predict(net, x, tower.validation), tower.validation) for net, _ in trained]
        )

        models = [
            kind(**SAME_WORK, **shape, device=bench.device, random_state=seed) for seed in range(REPEATS)
        ]
        train, held_out = (
            Examples(models[0].view(tower.x[rows]), tower.y[rows]) for rows in (tower.train, tower.validation)
        )
        kind.fit_repeats([clone(model).set_params(epochs=1) for model in models], train, None, None)
        ours, _ = timed(partial(kind.fit_repeats, models, train, None, None))
        our_error = np.mean([scores(held_out.y, model.predict(held_out.x))["rmse"] for model in models])
        yield Row(
            f"ten repeats of the {name}, {EPOCHS} epochs",
            f"{ours:.1f} s",
            f"plain PyTorch, one after another: {theirs:.1f} s",
            f"{theirs / ours:.1f} times",
            "3 times",
            bool(theirs / ours >= 3 and our_error <= TOLERANCE * their_error),
            f"validation RMSE {our_error:.3f} and {their_error:.3f}",
        )
