"""The river network beside Chronos-2 and NHITS, from the same origins.

Chronos-2 is not trained, and reads 512 steps of all gauges together. NHITS is trained on the flows before the test period,
with neuralforecast's defaults and a quantile loss. The CRPS of all three is twice the mean pinball loss at nine deciles.
"""

import logging
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline
from neuralforecast import NeuralForecast
from neuralforecast.losses.pytorch import MQLoss
from neuralforecast.models import NHITS

import fluxml
from benchmarks.harness import Bench, Row
from fluxml.data.table import Table
from fluxml.execution import Executor

# The file, the target, the horizon and the first test day.
RIVERS = {
    "Rhine": ("river/rhine_6h.csv.gz", "flow", 12, "2018-01-01"),
    "Severn": ("river/severn_daily.csv.gz", "flow", 5, "2008-01-01"),
    "19 catchments": ("catchments/camels_fr_daily.csv.gz", "runoff", 5, "2014-01-01"),
}
ORIGINS, CONTEXT, NHITS_STEPS = 60, 512, 500
DECILES = [level / 10 for level in range(1, 10)]

# Each side gives origins × gauges × leads × deciles, from `flows`, which is times × gauges.
Side = Callable[[pd.DataFrame, np.ndarray, int, str], np.ndarray]


def chronos(flows: pd.DataFrame, origins: np.ndarray, horizon: int, test_from: str) -> np.ndarray:
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    pasts = [torch.tensor(flows.iloc[: at + 1].tail(CONTEXT).to_numpy(np.float32).T) for at in origins]
    return np.stack(pipeline.predict_quantiles(pasts, prediction_length=horizon, quantile_levels=DECILES)[0])


def nhits(flows: pd.DataFrame, origins: np.ndarray, horizon: int, test_from: str) -> np.ndarray:
    def long(part: pd.DataFrame) -> pd.DataFrame:
        part = part.set_axis(range(part.shape[1]), axis=1).reset_index(drop=True)
        rows = part.melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index(names="ds")
        return rows.assign(
            available_mask=rows["y"].notna().astype(float), y=part.ffill().bfill().T.to_numpy().ravel()
        )

    logging.disable(logging.WARNING)
    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "accelerator": "cpu",
    }
    loss = MQLoss(quantiles=DECILES)
    model = NHITS(horizon, 4 * horizon, loss=loss, scaler_type="robust", max_steps=NHITS_STEPS, **quiet)
    forecaster = NeuralForecast([model], 1)
    forecaster.fit(long(flows[flows.index < test_from]))
    pasts = [flows.ffill().iloc[at + 1 - 4 * horizon : at + 1].reset_index(drop=True) for at in origins]
    made = forecaster.predict(long(pd.concat(pasts, axis=1)))
    return made.iloc[:, 2:].to_numpy().reshape(len(origins), flows.shape[1], horizon, -1)


def ours(bench: Bench, table: Table, target: str, network: bool) -> Side:
    """The study's own network: `b_cm_c3d` for gauges on one river, and the pooled LSTM for separate catchments."""

    def side(flows: pd.DataFrame, origins: np.ndarray, horizon: int, test_from: str) -> np.ndarray:
        keys = {
            "horizon": horizon,
            "split.test_from": test_from,
            "executor": Executor(bench.threads),
            "track": False,
        }
        pooled = {"name": "catchments", "task": "forecast", "target": target, "calendar": True, "repeats": 2}
        pooled |= {"params": {"lstm": {"epochs": 15, "batch_size": 512}}}  # about the peers' CPU time
        result = fluxml.run(
            "river" if network else pooled, table, models=["b_cm_c3d" if network else "lstm"], **keys
        )
        rows = result.predict(table, since=test_from, quantiles=DECILES).query("variable == @target")
        wanted = pd.MultiIndex.from_product([flows.index[origins], flows.columns, range(1, horizon + 1)])
        values = rows.set_index(["origin", "series", "lead"]).filter(regex=r"^q0").reindex(wanted).to_numpy()
        return values.reshape(len(origins), flows.shape[1], horizon, -1)

    return side


def measure(bench: Bench) -> Iterator[Row]:
    for river, (file, target, horizon, test_from) in RIVERS.items():
        table = fluxml.read(bench.real_file(file))
        flows = table.frame.assign(value=table.measured(target)).pivot(
            index="time", columns="series", values="value"
        )
        origins = np.linspace(flows.index.searchsorted(test_from), len(flows) - horizon - 1, ORIGINS).astype(
            int
        )
        observed = np.stack([flows.iloc[at + 1 : at + 1 + horizon].to_numpy().T for at in origins])
        sides = {"fluxml": ours(bench, table, target, target == "flow"), "Chronos-2": chronos, "NHITS": nhits}
        errors, seconds = {}, {}
        for name, side in sides.items():
            started = time.process_time()
            errors[name] = observed[..., None] - side(flows, origins, horizon, test_from)
            seconds[name] = time.process_time() - started
        scored = (
            np.isfinite(sum(errors.values())).all(axis=3) & np.isfinite(flows.to_numpy()[origins])[..., None]
        )
        mae = {name: np.abs(each[scored][:, len(DECILES) // 2]).mean() for name, each in errors.items()}
        crps = {
            name: 2 * (each[scored] * (np.array(DECILES) - (each[scored] < 0))).mean()
            for name, each in errors.items()
        }
        told = {
            name: f"MAE {mae[name]:.3g}, CRPS {crps[name]:.3g}, {seconds[name]:.0f} CPU-s" for name in sides
        }
        for peer in list(sides)[1:]:
            ratios = mae["fluxml"] / mae[peer], crps["fluxml"] / crps[peer]
            result = "{:.2f} of its MAE, {:.2f} of its CRPS".format(*ratios)
            yield Row(
                f"{river}, {scored.sum():,} values",
                told["fluxml"],
                f"{peer}: {told[peer]}",
                result,
                "under 1",
                bool(max(ratios) < 1),
            )
