"""The network of `cm_c3d` with a variational last layer and learned observation noise."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.models.base import Examples, Probability
from fluxml.models.forecast._network import PointNetwork, StationHead
from fluxml.models.forecast.cm_c3d import CmC3d
from fluxml.models.nn.trainer import masked_mean

START_RHO = -5.0
LOG_NOISE_LIMIT = 4.0


class VariationalNetwork(PointNetwork):
    """The head's weights are μ + softplus(ρ)·ε under a N(0, 1) prior. It gives a mean and a deviation.

    Its outputs are then Gaussian, so training draws them directly, and a prediction needs no draws.
    """

    def __init__(self, backbone: nn.Module, width: int, shapes: list[list[int]], cells: int) -> None:
        super().__init__(backbone, width, shapes)
        self.rho = nn.Parameter(torch.full_like(self.head.weight, START_RHO))
        self.noise = StationHead(*self.head.weight.shape)
        self.cells = cells

    def forward(self, rows: Tensor) -> Tensor:
        features, linear, volatility = self.parts(rows)
        mean = self.head(features)
        doubt = (
            torch.einsum("bsf,sfo->bso", features.square(), nn.functional.softplus(self.rho).square()) + 1e-12
        )
        noise = (LOG_NOISE_LIMIT * torch.tanh(self.noise(features) / LOG_NOISE_LIMIT)).exp()
        if self.training:
            mean = mean + doubt.sqrt() * torch.randn_like(mean)
        else:
            noise = (noise.square() + doubt).sqrt()
        return torch.stack(
            [linear + volatility * self.by_lead(mean), volatility * self.by_lead(noise)], dim=-1
        )

    def penalty(self) -> Tensor:
        """The Kullback-Leibler divergence from the prior, for each training value."""
        sigma = nn.functional.softplus(self.rho)
        return ((sigma.square() + self.head.weight.square() - 1) / 2 - sigma.log()).sum() / self.cells


class BCmC3d(CmC3d):
    """It is trained on the score that is reported: the CRPS of a Laplace distribution.

    With `squared_error` it is trained on a Gaussian likelihood. That gives up on hard rows, such as floods, by
    calling them noisy, so each row's loss is weighted by its noise to the power `noise_weighting`.
    """

    probabilistic = True

    noise_weighting: Probability = 0.7

    def build(self) -> nn.Module:
        return VariationalNetwork(*self.backbone(*self.shapes_[0]), self.shapes_, self.cells_)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        mean, noise = output.unbind(-1)
        error = (mean - target.nan_to_num()).abs()
        if not self.squared_error:
            return masked_mean(error + noise * ((-error / noise).exp() - 0.75), target)
        surprise = noise.log() + (error / noise).square() / 2
        return masked_mean(surprise * noise.detach() ** self.noise_weighting, target)

    def validation_loss(self, network: nn.Module, examples: Examples) -> float:
        """The error of the mean. The spread is calibrated afterwards, and a likelihood of dry days is erratic."""
        with torch.no_grad():
            return (
                super().loss(self.outputs(network.eval(), examples.x)[..., 0], self.tensor(examples.y)).item()
            )

    def infer(self, x: Any) -> np.ndarray:
        return super().infer(x)[..., 0]

    def spread(self, X: Any) -> np.ndarray:
        return self.predict_with_spread(X)[1]

    def predict_with_spread(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        output = super().infer(self.encode(X))
        return output[..., 0] * self.y_scale_ + self.y_centre_, output[..., 1] * self.y_scale_
