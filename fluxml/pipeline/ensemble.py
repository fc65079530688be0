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
        return self._ask("predict", x)

    def spread(self, x: Any) -> np.ndarray | None:
        """The size that each repeat expects of its errors, if the model has a view on that."""
        return self._ask("spread", x) if self.repeats[0][0].probabilistic else None

    def _ask(self, method: str, x: Any) -> np.ndarray:
        view = self.repeats[0][0].view(x.select(self.inputs))
        answers = [[getattr(model, method)(view) for model in parts] for parts in self.repeats]
        return np.stack([np.stack(parts, axis=1).ravel() for parts in answers])
