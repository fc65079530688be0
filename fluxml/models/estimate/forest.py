"""A random forest on current values, lags and trailing means."""

from typing import Annotated, Any

from pydantic import Field

from fluxml.models.base import Count, Fraction
from fluxml.models.trees import Trees


class Forest(Trees):
    trees: Count = 60
    leaves: Count = 400
    min_leaf_rows: Count = 10
    bins: Annotated[int, Field(ge=2)] = 63
    input_share: Fraction = 0.4

    def growth(self, rows: int) -> dict[str, Any]:
        return {
            "boosting": "rf",
            "bagging_freq": 1,
            "bagging_fraction": 0.632 if rows > 3 else 1.0,  # the share of rows in a bootstrap sample
            "feature_fraction": 0.99,  # LightGBM's forest insists on one kind of sampling
            "feature_fraction_bynode": self.input_share,
        }
