"""Layers that several networks share."""

import torch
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
        self.hidden = nn.Linear(inputs, hidden)
        self.activation = activation
        self.head = Head(hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.activation(self.hidden(x)))

    def together(self, weights: dict[str, Tensor], x: Tensor) -> Tensor:
        """With the rows as the last axis and the bias as one more input, each layer is one fast product."""
        inner = torch.cat([weights["hidden.weight"], weights["hidden.bias"][..., None]], dim=2)
        nodes = self.activation(inner.bmm(nn.functional.pad(x.mT, (0, 0, 0, 1), value=1.0)))
        return torch.baddbmm(weights["head.bias"][..., None], weights["head.weight"], nodes)[:, 0]
