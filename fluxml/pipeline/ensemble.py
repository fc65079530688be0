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
        """The outputs for the samples `x`, as repeats × cells."""
        first = self.repeats[0][0]
        view = first.view(x.select(self.inputs))
        return np.stack(
            [np.stack([model.predict(view) for model in parts], axis=1).ravel() for parts in self.repeats]
        )
