"""The base of forecasting networks: a backbone, a head for each station, and a linear path beside them."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.data.forecast_windows import ForecastWindows
from fluxml.models.base import Count, Examples, NonNegative
from fluxml.models.forecast._base import Forecaster
from fluxml.models.forecast._features import features_of
from fluxml.models.forecast._linear import Linear
from fluxml.models.neural import Neural
from fluxml.models.nn.trainer import masked_mean, masked_mse

ROBUST_ROUNDS = 2
ALPHAS = (0.01, 0.1)


class StationHead(nn.Module):
    """A linear layer for each station, from batch × stations × features. It starts at zero."""

    def __init__(self, stations: int, features: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(stations, features, outputs))
        self.bias = nn.Parameter(torch.zeros(stations, outputs))

    def forward(self, features: Tensor) -> Tensor:
        return torch.einsum("bsf,sfo->bso", features, self.weight) + self.bias


class PointNetwork(nn.Module):
    """The backbone maps batch × history × stations × channels to batch × stations × `width`.

    The head corrects the linear path, in proportion to the recent volatility. What is known of the
    steps ahead, that path's forecast included, reaches the head through a layer of its own.
    """

    def __init__(self, backbone: nn.Module, width: int, shapes: list[list[int]]) -> None:
        super().__init__()
        _, future_shape, linear_shape, _ = shapes
        stations, extras = future_shape
        leads, _, targets = linear_shape
        self.shapes = shapes
        self.leads = leads
        self.backbone = backbone
        self.ahead = nn.Sequential(nn.Linear(width + extras, width), nn.Tanh()) if extras else None
        self.head = StationHead(stations, width * (1 + bool(extras)), leads * targets)

    def parts(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The head's features, the linear path's forecast and the volatility."""
        pieces = rows.split([math.prod(shape) for shape in self.shapes], dim=1)
        past, future, linear, volatility = (
            piece.reshape(len(rows), *shape) for piece, shape in zip(pieces, self.shapes, strict=True)
        )
        features = self.backbone(past)
        if self.ahead:
            features = torch.cat([features, self.ahead(torch.cat([features, future], dim=2))], dim=2)
        return features, linear, volatility

    def by_lead(self, output: Tensor) -> Tensor:
        return output.unflatten(2, (self.leads, -1)).transpose(1, 2)

    def forward(self, rows: Tensor) -> Tensor:
        features, linear, volatility = self.parts(rows)
        return linear + volatility * self.by_lead(self.head(features))


class ForecastNetwork(Forecaster, Neural):
    """The linear path is a robust ridge, fitted first and then fixed. It carries a flood beyond any in
    training, where the backbone, which sees compressed values, could not."""

    inference_dtype = torch.float32
    inference_rows = 1024

    linear_path: bool = True
    # The linear path's penalty for each row. None: the best on validation rows.
    alpha: NonNegative | None = None
    level_gains: bool = False  # the linear path's coefficients vary with the station's level
    squared_error: bool = False
    batch_size: Count = 64

    def backbone(self, history: int, stations: int, channels: int) -> tuple[nn.Module, int]:
        """The module, and how many features it gives for each station."""
        raise NotImplementedError

    def build(self) -> nn.Module:
        return PointNetwork(*self.backbone(*self.shapes_[0]), self.shapes_)

    @property
    def _path(self) -> Linear:
        return Linear(0 if self.squared_error else ROBUST_ROUNDS, self.level_gains)

    def choices(self) -> dict[str, Any]:
        return super().choices() | {"alpha": self.alpha_}

    def target_scaler(self, x: ForecastWindows, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each output in units of the linear path's error, so that easy leads count as much as hard ones."""
        sizes = np.abs(y - self._linear(x))
        return np.zeros(()), (np.nansum(sizes, axis=0) + 1) / (np.isfinite(sizes).sum(axis=0) + 1)

    def _linear(self, x: ForecastWindows) -> np.ndarray:
        return (
            np.zeros((len(x), *x.output_shape)) if self.coef_ is None else self._path.predict(x, self.coef_)
        )

    def prepare(self, X: Any, y: Any, validation: Any) -> tuple[Examples, Examples | None]:
        self.alpha_ = self.alpha
        self.coef_ = None
        if self.linear_path:
            if self.alpha_ is None:
                self.alpha_ = self._path.best_alpha(
                    Examples(X, y), validation and Examples(*validation), ALPHAS
                )
            self.coef_ = self._path.fit(X, y, self.alpha_)
        self.places_ = [list(place) for place in X.places]
        self.cells_ = int(np.isfinite(y).sum())
        scaled = super().prepare(X, y, validation)
        self.shapes_ = [list(part.shape[1:]) for part in self._parts(X[:1])]
        return scaled

    def _parts(self, x: ForecastWindows) -> list[np.ndarray]:
        linear = self._linear(x)
        x = features_of(x).for_networks(x)
        steps = np.concatenate([np.zeros_like(x.relative[:, :1]), x.changes()], axis=1)
        context = np.broadcast_to(x.context[:, None, None], (*x.relative.shape[:3], x.context.shape[1]))
        past = np.concatenate(
            [np.arcsinh(steps), np.arcsinh(x.relative / 2), np.arcsinh(x.levels), ~x.present, context], 3
        )
        ahead = np.concatenate([x.future, linear], axis=3) if self.linear_path else x.future
        ahead = np.arcsinh(ahead).transpose(0, 2, 1, 3).reshape(len(x), len(x.places), -1)
        return [past, ahead, linear / self.y_scale_, x.volatility[:, None, :, : x.targets]]

    def encode(self, x: ForecastWindows) -> np.ndarray:
        return np.nan_to_num(
            np.hstack([part.reshape(len(x), -1) for part in self._parts(x)], dtype=np.float32)
        )

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        if self.squared_error:
            return masked_mse(output, target)
        return masked_mean((output - target.nan_to_num()).abs(), target)
