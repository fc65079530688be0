"""A temporal convolutional network: residual blocks of dilated causal convolutions."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from fluxml.models.base import Count, Positive, Probability
from fluxml.models.layers import Dropout, Head
from fluxml.models.sequential import Sequential


class CausalConvolution(nn.Module):
    """A weight-normalised convolution over batch × steps × channels, as one matrix product.

    It is unpadded: the output lacks the first (kernel − 1) × dilation steps.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int) -> None:
        super().__init__()
        linear = nn.Linear(kernel * inputs, outputs)
        self.direction, self.bias = linear.weight, linear.bias
        self.length = nn.Parameter(linear.weight.detach().norm(dim=1, keepdim=True))
        self.kernel, self.dilation = kernel, dilation

    def forward(self, x: Tensor) -> Tensor:
        steps = x.shape[1] - (self.kernel - 1) * self.dilation
        taps = torch.cat([x.narrow(1, tap * self.dilation, steps) for tap in range(self.kernel)], dim=2)
        weight = self.direction * (self.length / self.direction.norm(dim=1, keepdim=True))
        return nn.functional.linear(taps, weight, self.bias)


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, kernel: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.first = CausalConvolution(inputs, width, kernel, dilation)
        self.second = CausalConvolution(width, width, kernel, dilation)
        self.skip = nn.Identity() if inputs == width else nn.Linear(inputs, width)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.dropout(self.second(self.dropout(self.first(x).relu())).relu())
        return (branch + self.skip(x[:, -branch.shape[1] :])).relu()


class TcnNetwork(nn.Module):
    def __init__(self, inputs: int, width: int, blocks: int, kernel: int, dropout: float) -> None:
        super().__init__()
        widths = [inputs] + [width] * blocks
        self.blocks = nn.Sequential(*(Block(widths[i], width, kernel, 2**i, dropout) for i in range(blocks)))
        self.head = Head(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(x))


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
