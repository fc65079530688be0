"""Gradient-boosted trees on current values, lags and trailing means."""

from typing import Any

from fluxml.models.base import Count, Fraction, Positive
from fluxml.models.trees import Trees


class Boosting(Trees):
    stops_early = True

    trees: Count = 600
    learning_rate: Positive = 0.05
    input_share: Fraction = 0.6

    def growth(self, rows: int) -> dict[str, Any]:
        return {"learning_rate": self.learning_rate, "feature_fraction": self.input_share}
