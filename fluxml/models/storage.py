"""Saving a fitted model without pickle: arrays in safetensors, all else in its JSON header."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from fluxml.models.base import Model


def save_model(model: Model, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray | np.generic) -> dict[str, str]:
        key = str(len(arrays))
        arrays[key] = np.array(array, order="C")
        return {"__array__": key}

    params = {name: value for name, value in model.get_params(deep=False).items() if name != "device"}
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_")}
    header = json.dumps({"params": params, "fitted": fitted}, default=set_aside)
    path.write_bytes(save(arrays, metadata={"model": header}))


def load_model(kind: type[Model], path: Path) -> Model:
    with safe_open(path, framework="numpy") as file:

        def take_back(entry: dict[str, Any]) -> Any:
            return file.get_tensor(entry["__array__"]) if "__array__" in entry else entry

        header = json.loads(file.metadata()["model"], object_hook=take_back)
    model = kind(**header["params"])
    model.__dict__.update(header["fitted"])
    return model
