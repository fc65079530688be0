"""A long short-term memory network."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from fluxml.models.base import Count, Examples, Positive, Probability
from fluxml.models.nn.layers import Head
from fluxml.models.nn.recurrence import stacked_lstm
from fluxml.models.sequential import Sequential


class LstmNetwork(nn.Module):
    def __init__(self, channels: int, hidden: int, dropout: float = 0) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, hidden, batch_first=True)
        self.head = Head(hidden)
        self.dropout = nn.Dropout(dropout)

    @torch.no_grad()
    def start_with_memories(self, longest: int) -> None:
        """Set the gates' biases so that the units forget over 2 to `longest` steps, evenly in the logarithm."""
        admit, keep, _, _ = self.lstm.get_parameter("bias_hh_l0").chunk(4)
        keep.copy_(torch.linspace(0, math.log(longest), len(keep)))
        admit.copy_(-keep / 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.dropout(self.lstm(x)[0]))

    def together(self, weights: dict[str, Tensor], x: Tensor) -> Tensor:
        bias = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        states = stacked_lstm(x, weights["lstm.weight_ih_l0"], weights["lstm.weight_hh_l0"], bias)
        return (weights["head.weight"] @ states)[:, :, 0].permute(1, 2, 0) + weights["head.bias"][..., None]


class Lstm(Sequential):
    """Predicts from exactly `window` steps, wherever the file begins.

    It trains on the last `chunk` steps of such windows, but at most on their last third, so that every
    target has most of its past. Given a longer past in training than in use, it would learn to rely on it.

    With `warm_up`, it has a long memory at a small cost: in training and in use, it reads that many steps
    and then answers at each of the next `chunk`.
    """

    stacks = True
    stacks_on_cuda = False  # cuDNN takes all steps in one call, but one network at a time

    hidden: Count = 40
    window: Count = 48
    chunk: Count = 16
    warm_up: Count | None = None
    dropout: Probability = 0  # before the head; only with `warm_up`
    epochs: Count = 15
    batch_size: Count = 512
    learning_rate: Positive = 1e-2

    @property
    def reach(self) -> int:
        return min(self.warm_up + self.chunk if self.warm_up else self.window, self.history_)

    @property
    def inference_chunk(self) -> int:
        return self.longest_chunk if self.warm_up else 1

    @property
    def anchored(self) -> bool:
        return bool(self.warm_up)

    @property
    def longest_chunk(self) -> int:
        return min(self.chunk, max(1, self.reach // (2 if self.warm_up else 3)))

    def span(self, length: int) -> int:
        return self.reach

    @classmethod
    def stacks_with(cls, params: Mapping[str, Any]) -> bool:
        """Over hundreds of steps, torch's own LSTM is faster than several stepped together."""
        return not params.get("warm_up")

    def build(self) -> nn.Module:
        network = LstmNetwork(self.channels_, self.hidden, self.dropout if self.warm_up else 0)
        if self.warm_up:
            network.start_with_memories(self.warm_up)
        return network

    def validation_outputs(self, network: nn.Module, examples: Examples) -> Tensor:
        return self.outputs(network, examples.x, self.longest_chunk)
