"""Layers that several networks share."""

from torch import Tensor, nn


class Head(nn.Linear):
    """A linear layer to one value, without the axis of length one."""

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input).squeeze(-1)


class Perceptron(nn.Module):
    def __init__(self, inputs: int, hidden: int, activation: nn.Module) -> None:
        super().__init__()
        self.hidden, self.activation, self.head = nn.Linear(inputs, hidden), activation, Head(hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.activation(self.hidden(x)))
