"""The published TCN's training rows a second, beside darts' TCNModel."""

import logging
from collections.abc import Iterator

import numpy as np
from darts import TimeSeries
from darts.models import TCNModel

from benchmarks._towers import load_tower
from benchmarks.harness import Bench, Row, timed
from benchmarks.tcn import fit

WINDOW, SAMPLES, EPOCHS = 127, 4096, 5


def measure(bench: Bench) -> Iterator[Row]:
    """darts takes one window for each row, and needs the target as a sixth input channel. It would
    forecast from past fluxes, which is another problem, so only the speed is compared."""
    logging.disable(logging.WARNING)
    tower = load_tower(bench)
    x, y = (
        values.cpu().numpy()[tower.train[0] :][: SAMPLES + WINDOW] for values in tower.standardised("cpu")
    )
    model = TCNModel(
        input_chunk_length=WINDOW,
        output_chunk_length=1,
        kernel_size=2,
        num_filters=64,
        num_layers=6,
        dilation_base=2,
        weight_norm=True,
        dropout=0.3,
        batch_size=512,
        n_epochs=1,
        pl_trainer_kwargs={
            "accelerator": "gpu" if bench.device == "cuda" else "cpu",
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "logger": False,
        },
    )
    series, covariates = TimeSeries.from_values(np.nan_to_num(y)), TimeSeries.from_values(x)
    seconds, _ = timed(lambda: model.fit(series, past_covariates=covariates, verbose=False), repeats=2)
    logging.disable(logging.NOTSET)
    fit(bench, tower, 1)
    theirs, ours = SAMPLES / seconds, EPOCHS * len(tower.train) / fit(bench, tower, EPOCHS)[0]
    yield Row(
        "TCN, training rows a second",
        f"{ours:,.0f}",
        f"darts TCNModel: {theirs:,.0f}",
        f"{ours / theirs:.0f} times",
        "60 times",
        ours / theirs >= 60,
        "not comparable: darts also reads past fluxes",
    )
