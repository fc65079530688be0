"""What a model folder tells MLflow of its use: the parameters that it takes, and an example of its input."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.pipeline.predictor import Predictor

PARAMS = [
    {"name": "from", "type": "string", "default": "", "shape": None},
    {"name": "quantiles", "type": "double", "default": [], "shape": [-1]},
    {"name": "above", "type": "double", "default": None, "shape": None},
    {"name": "threshold", "type": "string", "default": "", "shape": None},  # any other form of `--above`
    {"name": "adapt", "type": "boolean", "default": False, "shape": None},
    {"name": "report", "type": "boolean", "default": False, "shape": None},
]
# It names no inputs, as MLflow would drop every column that is not named.
SIGNATURE = {"inputs": None, "outputs": None, "params": json.dumps(PARAMS)}
EXAMPLE = "input_example.json"
SERVING_EXAMPLE = "serving_input_example.json"
EXAMPLE_STEPS = (24, 400)
EXAMPLE_SERIES = 2


def save_example(predictor: Predictor, table: Table, folder: Path) -> dict[str, Any]:
    """Write some last rows of the table, if the predictor takes them. Returns the entries for MLmodel."""
    with suppress(InputError):
        rows = json.loads(_example(predictor, table).to_json(orient="split", index=False))
        predictor.predict_frame(pd.DataFrame(**rows))
        (folder / EXAMPLE).write_text(json.dumps(rows))
        (folder / SERVING_EXAMPLE).write_text(json.dumps({"dataframe_split": rows}))
        info = {"artifact_path": EXAMPLE, "serving_input_path": SERVING_EXAMPLE}
        return {"saved_input_example_info": info | {"type": "dataframe", "pandas_orient": "split"}}
    return {}


def _example(predictor: Predictor, table: Table) -> pd.DataFrame:
    task = predictor.task
    series = table.frame["series"]
    names = [name for name, variable in predictor.layout.variables.items() if not variable.derived_from]
    targets = [name for name in task.targets if name in names]
    usable = np.isfinite(table.matrix([name for name in task.needs if name in names] or names)).any(axis=1)
    last = table.time[np.isfinite(table.measured(targets[0])) if targets else usable].max()
    ahead = task.horizon if task.future_inputs else 0
    times = pd.date_range(end=last, periods=np.clip(task.history + ahead, *EXAMPLE_STEPS), freq=table.step)
    shown = series[table.time == last].iloc[: None if task.places else EXAMPLE_SERIES]
    kept = table.time.isin(times) & series.isin(shown).to_numpy()

    columns: dict[str, Any] = {"time": table.time[kept].strftime("%Y-%m-%d %H:%M:%S")}
    if table.named:
        keys = predictor.layout.options.series or ["station"]
        parts = series[kept].str.rsplit("/", n=len(keys) - 1)
        for place, key in enumerate(keys):
            column = parts.str.get(place) if len(keys) > 1 else series[kept]
            columns[key] = column.to_numpy()
    for name in names:
        variable = table.variables[name]
        values = table.values(name)[kept]
        if name in targets:
            values = np.where(table.time[kept] <= times[-1 - ahead], table.measured(name)[kept], np.nan)
        converted = variable.source_unit != variable.unit
        columns[f"{name} [{variable.unit}]" if converted else variable.column] = values
    return pd.DataFrame(columns)
