"""A long short-term memory network."""

from torch import Tensor, nn

from fluxml.models.base import Count, Examples, Positive
from fluxml.models.nn.layers import Head
from fluxml.models.nn.recurrence import stacked_lstm
from fluxml.models.sequential import Sequential


class LstmNetwork(nn.Module):
    def __init__(self, channels: int, hidden: int) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(channels, hidden, batch_first=True), Head(hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0])

    def together(self, weights: dict[str, Tensor], x: Tensor) -> Tensor:
        bias = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        states = stacked_lstm(x, weights["lstm.weight_ih_l0"], weights["lstm.weight_hh_l0"], bias)
        return (weights["head.weight"] @ states)[:, :, 0].permute(1, 2, 0) + weights["head.bias"][..., None]


class Lstm(Sequential):
    """Predicts from exactly `window` steps, wherever the file begins.

    It trains on the last `chunk` steps of such windows, but at most on their last third, so that every
    target has most of its past. Given a longer past in training than in use, it would learn to rely on it.
    """

    stacks = True

    hidden: Count = 40
    window: Count = 48
    chunk: Count = 16
    epochs: Count = 15
    batch_size: Count = 512
    learning_rate: Positive = 1e-2

    @property
    def reach(self) -> int:
        return min(self.window, self.history_)

    @property
    def inference_chunk(self) -> int:
        return 1

    @property
    def longest_chunk(self) -> int:
        return min(self.chunk, max(1, self.reach // 3))

    def span(self, length: int) -> int:
        return self.reach

    def build(self) -> nn.Module:
        return LstmNetwork(self.channels_, self.hidden)

    def validation_outputs(self, network: nn.Module, examples: Examples) -> Tensor:
        return self.outputs(network, examples.x, self.longest_chunk)
