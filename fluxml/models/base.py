"""What every model shares: settings, scaling, and the fit, refit and predict cycle."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    cast,
    dataclass_transform,
    get_type_hints,
)

import numpy as np
from pydantic import Field, create_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fluxml.data.windows import Windows
from fluxml.settings import Settings

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
Probability = Annotated[float, Field(ge=0, lt=1)]

# Told the share of the training that is done and the validation loss. It may raise to stop the fit.
Monitor = Callable[[float, float], None]
Curves = dict[str, list[float]]


class Examples(NamedTuple):
    x: Any
    y: np.ndarray


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Estimator(RegressorMixin, BaseEstimator):
    """Turns the annotated attributes of each subclass into its constructor's arguments."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(kw_only=True, eq=False, repr=False)(cls)


class Model(_Estimator):
    """A scikit-learn regressor. A subclass declares its settings and writes `learn` and `infer`.

    Both see scaled values. Fitted state goes in attributes ending in `_`, which must be arrays,
    dictionaries of them, or what JSON can hold: that is what gets saved.
    """

    baseline: ClassVar[bool] = False  # a plain rival that the others have to beat
    stochastic: ClassVar[bool] = True  # seeds differ, so repeats are worth fitting
    uses_history: ClassVar[bool] = False
    learns_gaps: ClassVar[bool] = False  # takes NaN as it is, and trains on rows with missing inputs
    multi_output: ClassVar[bool] = False  # otherwise one model is fitted for each column of y
    stacks: ClassVar[bool] = False  # its repeats train together, in one trial
    probabilistic: ClassVar[bool] = False  # it has `spread(X)`: the size that it expects of each error
    combines: ClassVar[bool] = False  # its inputs are the other models' predictions
    fixed_inputs: ClassVar[tuple[str, ...]] = ()  # a formula's inputs, whatever the study's are

    random_state: int = 0
    scaling: Literal["standard", "range", "none"] = "standard"

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        raise NotImplementedError

    def infer(self, x: Any) -> np.ndarray:
        raise NotImplementedError

    def choices(self) -> dict[str, Any]:
        """The settings that repeat what was chosen on validation rows, for a fit without them."""
        return {}

    @classmethod
    def stacks_with(cls, params: Mapping[str, Any]) -> bool:
        """Whether its repeats train together under these settings."""
        return cls.stacks

    def view(self, samples: Windows) -> Any:
        """The form of X that this model takes, made from a study's samples."""
        return samples.summary() if self.uses_history else samples.current()

    def fit(
        self, X: Any, y: Any, validation: tuple[Any, np.ndarray] | None = None, monitor: Monitor | None = None
    ) -> Self:
        self.learn(*self.prepare(X, y, validation), monitor)
        return self

    def refit(self, X: Any, y: np.ndarray) -> Self:
        """Fit again on more rows."""
        with refitting([self]):
            return self.fit(X, y)

    @classmethod
    def fit_repeats(
        cls, models: Sequence[Self], train: Examples, validation: Examples | None, monitor: Monitor | None
    ) -> None:
        """Fit models that differ only in their seeds."""
        for model in models:
            model.fit(*train, validation, monitor)

    @classmethod
    def refit_repeats(cls, models: Sequence[Self], examples: Examples) -> None:
        for model in models:
            model.refit(*examples)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.infer(self.encode(self.accept(X))) * self.y_scale_ + self.y_centre_

    def prepare(
        self, X: Any, y: Any, validation: tuple[Any, np.ndarray] | None
    ) -> tuple[Examples, Examples | None]:
        """Fit the scalers on the training examples, and scale both sets."""
        X, y = self.accept_training(X, y)
        self.curves_: Curves = {}
        self.x_centre_, self.x_scale_ = self._scaler(self.own_rows(X))
        self.y_centre_, self.y_scale_ = self.target_scaler(X, y)

        def scaled(x: Any, y: np.ndarray) -> Examples:
            return Examples(self.encode(x), (y - self.y_centre_) / self.y_scale_)

        return scaled(X, y), scaled(self.accept(validation[0]), validation[1]) if validation else None

    def accept_training(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_all_finite="allow-nan")
        return X, y.astype(np.float64)

    def accept(self, X: Any) -> Any:
        return validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")

    def own_rows(self, x: Any) -> np.ndarray:
        """The values from which the input scaler is fitted."""
        return x

    def encode(self, x: Any) -> Any:
        scaled = (x - self.x_centre_) / self.x_scale_
        return scaled if self.learns_gaps else np.nan_to_num(scaled)

    def target_scaler(self, x: Any, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._scaler(y)

    def _scaler(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.scaling == "none":
            return np.zeros(()), np.ones(())
        values = np.where(np.isnan(values).all(axis=0), 0, values).astype(np.float64)
        low = np.nanmin(values, axis=0)
        high = np.nanmax(values, axis=0)
        if self.scaling == "range":
            centre = (low + high) / 2
            scale = (high - low) / 2
        else:
            centre = np.nanmean(values, axis=0)
            scale = np.nanstd(values, axis=0)
        return np.asarray(centre), np.where(high > low, scale, 1.0)

    @classmethod
    def checked(cls, params: Mapping[str, Any], prefix: str) -> dict[str, Any]:
        """A user's settings, validated against the annotations and converted to their types."""
        return _schema(cast(Hashable, cls)).parse(params, prefix).model_dump(include=set(params))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@contextmanager
def refitting(models: Sequence[Model]) -> Iterator[None]:
    """The fits in this block repeat the choices of the models' first fit. Settings and curves stay as they were."""
    kept = [(model.get_params(deep=False), model.curves_) for model in models]
    try:
        for model in models:
            model.set_params(**model.choices())
        yield
    finally:
        for model, (settings, curves) in zip(models, kept, strict=True):
            model.set_params(**settings).curves_ = curves


@cache
def _schema(model: type[Model]) -> type[Settings]:
    hints = get_type_hints(model, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints[name], value) for name, value in model().get_params(deep=False).items()
    }
    return create_model(model.__name__, __base__=Settings, **fields)
