"""Gradient-boosted trees on past changes across the stations, one ensemble for each output."""

from typing import Self

import numpy as np

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Count, Examples, Fraction, Monitor, Positive
from fluxml.models.estimate import boosting
from fluxml.models.forecast._base import Forecaster
from fluxml.models.forecast._features import features_of
from fluxml.models.forecast._linear import Linear
from fluxml.models.trees import tree_predictions


class Boosting(Forecaster):
    """For a season's weather, the trees correct the linear model, as they cannot carry a trend on."""

    baseline = True
    stochastic = False  # its seed matters too little to be worth hundreds of further ensembles

    trees: Count = 150
    leaves: Count = 15
    learning_rate: Positive = 0.08
    input_share: Fraction = 0.4

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        self.trees_ = np.full(train.y.shape[1:], self.trees)
        self._grow(train, validation)

    def refit(self, X: ForecastWindows, y: np.ndarray) -> Self:
        self._grow(Examples(X, y), None)
        return self

    def _grow(self, train: Examples, validation: Examples | None) -> None:
        settings = self.get_params() | {"bins": 63}
        self.texts_ = {}
        features = features_of(train.x)
        if features.trend_alpha is not None:
            self.coef_ = Linear().fit(*train, features.trend_alpha)
            train = self._remainder(train)
            validation = validation and self._remainder(validation)
        held_out = features.for_trees(validation.x) if validation else None
        for station, x in enumerate(features.for_trees(train.x)):
            x_held = next(held_out) if held_out else x
            for lead, target in np.ndindex(self.trees_[:, station].shape):
                output = (lead, station, target)
                y = train.y[:, *output]
                y_held = validation.y[:, *output] if validation else np.full(len(y), np.nan)
                rows = np.isfinite(y)
                held = np.isfinite(y_held)
                if rows.sum() > 1:
                    model = boosting.Boosting(**settings | {"trees": int(self.trees_[output])})
                    model.fit(x[rows], y[rows], (x_held[held], y_held[held]) if held.any() else None)
                    self.trees_[output] = model.trees_
                    self.texts_[str(output)] = model.text_

    def _remainder(self, examples: Examples) -> Examples:
        return Examples(examples.x, examples.y - Linear().predict(examples.x, self.coef_))

    def infer(self, x: ForecastWindows) -> np.ndarray:
        features = features_of(x)
        output = np.zeros((len(x), *x.output_shape))
        if features.trend_alpha is not None:
            output += Linear().predict(x, self.coef_)
        for station, matrix in enumerate(features.for_trees(x)):
            for lead, target in np.ndindex(self.trees_[:, station].shape):
                if (text := self.texts_.get(str((lead, station, target)))) is not None:
                    output[:, lead, station, target] += tree_predictions(text, matrix)
        return output
