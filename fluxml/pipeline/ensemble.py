"""The repeats of one model, which predict together."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fluxml.models.base import Model


@dataclass(frozen=True)
class Ensemble:
    """`repeats[r]` holds one fitted model for all outputs, or one for each column of y."""

    model: str
    inputs: tuple[str, ...]
    repeats: list[list[Model]]

    @property
    def first(self) -> Model:
        """One of its models, for what all of them share."""
        return self.repeats[0][0]

    def predict(self, x: Any) -> np.ndarray:
        """The outputs for the samples `x`, as repeats × target rows."""
        return self.predict_with_spread(x)[0]

    def predict_with_spread(self, x: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Also the size that each repeat expects of its errors, if the model has a view on that."""
        view = self.first.view(x.select(self.inputs))
        by_repeat = []
        for models in self.repeats:
            answers = np.stack([_answers(model, view) for model in models], axis=2)
            by_repeat.append(answers.reshape(len(answers), -1))
        output, *spread = np.stack(by_repeat, axis=1)
        return output, spread[0] if spread else None


class Member(NamedTuple):
    """An ensemble's part in a prediction. A blend has several members, and any other model has one."""

    weight: float
    ensemble: Ensemble


def _answers(model: Any, x: Any) -> np.ndarray:
    """The prediction and, if there is one, the spread. A model may give both in one pass."""
    if not model.probabilistic:
        return model.predict(x)[None]
    if hasattr(model, "predict_with_spread"):
        return np.stack(model.predict_with_spread(x))
    return np.stack([model.predict(x), model.spread(x)])
