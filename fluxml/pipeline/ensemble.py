"""The repeats of one model, which predict together."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fluxml.models.base import Model


@dataclass(frozen=True)
class Ensemble:
    """`repeats[r]` holds one fitted model for all outputs, or one for each column of y."""

    model: str
    inputs: tuple[str, ...]
    repeats: list[list[Model]]

    def predict(self, x: Any) -> np.ndarray:
        """The outputs for the samples `x`, as repeats × target rows."""
        return self.predict_with_spread(x)[0]

    def predict_with_spread(self, x: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Also the size that each repeat expects of its errors, if the model has a view on that."""
        view = self.repeats[0][0].view(x.select(self.inputs))
        answers = [[_answers(model, view) for model in parts] for parts in self.repeats]
        output, *spread = np.stack(
            [np.stack(parts, axis=2).reshape(len(parts[0]), -1) for parts in answers], 1
        )
        return output, spread[0] if spread else None


def _answers(model: Any, x: Any) -> np.ndarray:
    """A model that can give both in one pass has `predict_with_spread`."""
    if not model.probabilistic:
        return model.predict(x)[None]
    if hasattr(model, "predict_with_spread"):
        return np.stack(model.predict_with_spread(x))
    return np.stack([model.predict(x), model.spread(x)])
