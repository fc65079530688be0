"""The base of tree ensembles, which LightGBM grows and stores as text."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from fluxml.errors import InputError
from fluxml.models.base import Count, Examples, Model, Monitor
from fluxml.models.threads import tree_threads

try:
    import lightgbm
except OSError as failure:
    raise InputError(
        f"LightGBM cannot load its library: {failure}. It needs OpenMP: on macOS, 'brew install libomp'; "
        "on Debian, 'apt-get install libgomp1'."
    ) from None

PATIENCE = 50


def tree_predictions(text: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.asarray(
        lightgbm.Booster(model_str=text.tobytes().decode()).predict(x, num_threads=tree_threads())
    )


class Trees(Model):
    baseline = True
    uses_history = True
    learns_gaps = True
    stops_early: ClassVar[bool] = False

    trees: Count = 100
    leaves: Count = 31
    min_leaf_rows: Count = 20
    bins: Annotated[int, Field(ge=2)] = 255

    def growth(self, rows: int) -> dict[str, Any]:
        """LightGBM's parameters for this kind of ensemble."""
        raise NotImplementedError

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        params = {
            "num_leaves": max(2, self.leaves),
            "min_data_in_leaf": min(self.min_leaf_rows, max(1, len(train.y) // 20)),
            "min_data_in_bin": 1,
            "max_bin": self.bins,
            "seed": self.random_state,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
            "num_threads": tree_threads(),
        } | self.growth(len(train.y))
        if validation and self.stops_early:
            params["early_stopping_round"] = PATIENCE
        data = lightgbm.Dataset(train.x, train.y)
        losses: list[float] = []

        def record(state: lightgbm.callback.CallbackEnv) -> None:
            losses.extend(result[2] for result in state.evaluation_result_list or [])
            if monitor and len(losses) % max(1, self.trees // 20) == 0:
                monitor(len(losses) / self.trees, losses[-1])

        booster = lightgbm.train(
            params,
            data,
            self.trees,
            valid_sets=[data.create_valid(*validation)] if validation else None,
            callbacks=[record] if validation else None,
        )
        self.trees_ = booster.best_iteration or self.trees
        self.text_ = np.frombuffer(booster.model_to_string().encode(), dtype=np.uint8)
        self.curves_["validation_loss"] = losses

    def choices(self) -> dict[str, Any]:
        return {"trees": self.trees_}

    def infer(self, x: np.ndarray) -> np.ndarray:
        return tree_predictions(self.text_, x)
