"""A back-propagation network with one hidden layer over the whole window."""

from torch import Tensor, nn

from fluxml.models.base import Count, NonNegative
from fluxml.models.forecast._network import ForecastNetwork


class FlatBackbone(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1)).tanh()[:, None].expand(-1, input.shape[2], -1)


class Bp(ForecastNetwork):
    hidden: Count = 32
    squared_error: bool = True
    alpha: NonNegative = 0.03
    epochs: Count = 10
    batch_size: Count = 128

    def backbone(self, history: int, stations: int, channels: int) -> tuple[nn.Module, int]:
        return FlatBackbone(history * stations * channels, self.hidden), self.hidden
