"""A temporal convolutional network: residual blocks of dilated causal convolutions."""

from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from fluxml.models.base import Count, Positive, Probability
from fluxml.models.nn.convolution import CausalLayer, Masks
from fluxml.models.nn.layers import Head
from fluxml.models.sequential import Sequential


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, kernel: int, dilation: int, masks: Masks) -> None:
        super().__init__()
        self.first = CausalLayer(inputs, width, kernel, dilation, masks)
        self.second = CausalLayer(width, width, kernel, dilation, masks)
        self.skip = nn.Identity() if inputs == width else nn.Linear(inputs, width)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.second(self.first(x))
        return (branch + self.skip(x[-len(branch) :])).relu_()


class TcnNetwork(nn.Module):
    def __init__(self, inputs: int, width: int, blocks: int, kernel: int, dropout: float) -> None:
        super().__init__()
        widths = [inputs] + [width] * blocks
        masks = Masks(dropout)
        self.blocks = nn.Sequential(*(Block(widths[i], width, kernel, 2**i, masks) for i in range(blocks)))
        self.head = Head(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(x.transpose(0, 1).contiguous()).transpose(0, 1))


class Tcn(Sequential):
    """Uses fewer blocks than asked where they would reach beyond the study's history."""

    blocks: Annotated[int, Field(ge=1, le=12)] = 6
    channels: Count = 64
    kernel: Count = 2
    dropout: Probability = 0.1
    epochs: Count = 10
    batch_size: Count = 512
    learning_rate: Positive = 3e-3

    def _shape(self) -> tuple[int, int, int]:
        """Blocks, kernel and reach. With hardly any history, the kernel shrinks to one step."""
        for blocks in range(self.blocks, 0, -1):
            reach = 1 + 2 * (self.kernel - 1) * (2**blocks - 1)
            if reach <= self.history_:
                return blocks, self.kernel, reach
        return 1, 1, 1

    @property
    def reach(self) -> int:
        return self._shape()[2]

    def build(self) -> nn.Module:
        blocks, kernel, _ = self._shape()
        return TcnNetwork(self.channels_, self.channels, blocks, kernel, self.dropout)
