"""The published TCN on chunks, beside a plain loop over windows."""

from collections.abc import Iterator

from benchmarks._towers import PlainTcn, Tower, load_tower, plain_predict, plain_train
from benchmarks.harness import Bench, Row, timed
from fluxml.analysis.scores import scores
from fluxml.models.estimate.tcn import Tcn

PLAIN_EPOCHS = 2
MAX_EPOCHS = 16
PUBLISHED = {
    "dropout": 0.3,
    "learning_rate": 1e-3,
    "schedule": "constant",
    "weight_decay": 0,
    "gap_flags": False,
}


def fit(bench: Bench, tower: Tower, epochs: int) -> tuple[float, float]:
    """The seconds of training, and the validation RMSE after it."""
    model = Tcn(**PUBLISHED, epochs=epochs, device=bench.device)
    seconds, _ = timed(lambda: model.fit(tower.x[tower.train], tower.y[tower.train]))
    return seconds, scores(tower.y[tower.validation], model.predict(tower.x[tower.validation]))["rmse"]


def measure(bench: Bench) -> Iterator[Row]:
    tower = load_tower(bench)
    x, y = tower.standardised(bench.device)
    fit(bench, tower, 1)  # warms torch up
    network, theirs = plain_train(PlainTcn, x, y, tower.train, 0, PLAIN_EPOCHS, 512, 1e-3)
    goal = tower.rmse(plain_predict(network, x, tower.validation), tower.validation)
    for epochs in range(1, MAX_EPOCHS + 1):
        ours, error = fit(bench, tower, epochs)
        if error <= goal:
            break
    yield Row(
        "TCN, time to the same validation error",
        f"{ours:.1f} s, {epochs} epochs",
        f"a plain loop over windows: {theirs:.0f} s, {PLAIN_EPOCHS} epochs",
        f"{theirs / ours:.0f} times",
        "80 times",
        theirs / ours >= 80 and error <= goal,
        f"validation RMSE {error:.3f} and {goal:.3f}",
    )
