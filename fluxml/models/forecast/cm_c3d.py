"""Two convolutional recurrent layers and two 3-D convolutions over time and the grid of stations."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from fluxml.models.base import Count, Positive, Probability
from fluxml.models.forecast._cells import CELLS, Cell, GridConvolution, RecurrentLayer
from fluxml.models.forecast._network import ForecastNetwork

TIME_KERNEL = 3
IDENTITY_CHANNELS = 4


class Convolution3d(GridConvolution):
    """Also three steps deep, and unpadded in time."""

    def __init__(self, places: list[list[int]], inputs: int, outputs: int) -> None:
        super().__init__(places, TIME_KERNEL * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        steps = len(x) - TIME_KERNEL + 1
        return super().forward(torch.cat([x[tap : tap + steps] for tap in range(TIME_KERNEL)], dim=2))


class RiverBackbone(nn.Module):
    """Stations share their filters, so each has a few learned channels that say which one it is."""

    def __init__(
        self, cell: Cell, places: list[list[int]], channels: int, width: int, dropout: float
    ) -> None:
        super().__init__()
        self.identity = nn.Parameter(0.5 * torch.randn(len(places), IDENTITY_CHANNELS, 1))
        self.recurrent = nn.Sequential(
            RecurrentLayer(cell, places, channels + IDENTITY_CHANNELS, width),
            RecurrentLayer(cell, places, width, width),
        )
        self.convolutions = nn.Sequential(
            Convolution3d(places, width, width),
            nn.SiLU(),
            Convolution3d(places, width, 2 * width),
            nn.SiLU(),
            nn.Dropout(dropout),
        )

    def forward(self, past: Tensor) -> Tensor:
        x = past.permute(1, 2, 3, 0)
        states = self.recurrent(torch.cat([x, self.identity.expand(len(x), -1, -1, len(past))], dim=2))
        reach = 2 * TIME_KERNEL - 1
        latest = nn.functional.pad(states[-reach:], (0, 0, 0, 0, 0, 0, max(reach - len(states), 0), 0))
        return self.convolutions(latest)[0].permute(2, 0, 1)


class CmC3d(ForecastNetwork):
    cell: ClassVar[str] = "mgm"

    level_gains: bool = True
    width: Count = 16
    dropout: Probability = 0.05
    epochs: Count = 12
    batch_size: Count = 128
    learning_rate: Positive = 1e-2

    def backbone(self, history: int, stations: int, channels: int) -> tuple[nn.Module, int]:
        return RiverBackbone(
            CELLS[self.cell], self.places_, channels, self.width, self.dropout
        ), 2 * self.width
