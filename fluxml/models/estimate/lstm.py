"""A long short-term memory network."""

from torch import Tensor, nn

from fluxml.models.base import Count, Examples, Positive
from fluxml.models.layers import Head
from fluxml.models.sequential import Sequential


class LstmNetwork(nn.Module):
    def __init__(self, channels: int, hidden: int, window: int) -> None:
        super().__init__()
        self.lstm, self.head, self.window = nn.LSTM(channels, hidden, batch_first=True), Head(hidden), window

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.lstm(x)[0][:, self.window - 1 :])


class Lstm(Sequential):
    """Trains on chunks, but predicts from exactly `window` steps, wherever the file begins."""

    hidden: Count = 40
    window: Count = 48
    chunk: Count = 32
    epochs: Count = 15
    batch_size: Count = 512
    learning_rate: Positive = 1e-2

    @property
    def reach(self) -> int:
        return min(self.window, self.history_)

    @property
    def inference_chunk(self) -> int:
        return 1

    def build(self) -> nn.Module:
        return LstmNetwork(self.channels_, self.hidden, self.reach)

    def validation_outputs(self, network: nn.Module, examples: Examples) -> Tensor:
        return self.outputs(network, examples.x, self.chunk)
