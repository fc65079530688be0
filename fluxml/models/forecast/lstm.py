"""A long short-term memory network over each series' window."""

import torch
from torch import Tensor, nn

from fluxml.models.base import Count, NonNegative, Positive, Probability
from fluxml.models.forecast._network import ForecastNetwork


class LstmBackbone(nn.Module):
    """Layers of LSTM and dropout. Read both ways, a window still holds nothing after its origin."""

    def __init__(self, channels: int, widths: list[int], dropout: float, both_ways: bool = False) -> None:
        super().__init__()
        inputs = [channels, *(width * (1 + both_ways) for width in widths)]
        self.layers = nn.ModuleList(
            nn.LSTM(size, width, batch_first=True, bidirectional=both_ways)
            for size, width in zip(inputs, widths, strict=False)
        )
        self.dropout = nn.Dropout(dropout)
        self.width = inputs[-1]

    def forward(self, past: Tensor) -> Tensor:
        x = past.flatten(2)
        for index, layer in enumerate(self.layers):
            x, (last, _) = layer(self.dropout(x) if index else x)
        return self.dropout(torch.cat(last.unbind(), dim=1))[:, None].expand(-1, past.shape[2], -1)


class Lstm(ForecastNetwork):
    hidden: Count = 32
    dropout: Probability = 0.1
    squared_error: bool = True
    alpha: NonNegative = 0.03
    epochs: Count = 10
    batch_size: Count = 128
    learning_rate: Positive = 5e-3

    def layers(self, channels: int) -> LstmBackbone:
        return LstmBackbone(channels, [self.hidden], self.dropout)

    def backbone(self, history: int, stations: int, channels: int) -> tuple[nn.Module, int]:
        layers = self.layers(stations * channels)
        return layers, layers.width
