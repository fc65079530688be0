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
        self.hidden, self.activation, self.head = nn.Linear(inputs, hidden), activation, Head(hidden)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.activation(self.hidden(x)))


class Dropout(nn.Module):
    """Dropout at a rate rounded to 1/256. Eight masks come from one random number, not one."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = min(round(rate * 256), 255)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.threshold:
            return x
        words = torch.empty(-(-x.numel() // 8), dtype=torch.int64, device=x.device).random_(-(2**63), None)
        keep = words.view(torch.uint8)[: x.numel()].view(x.shape).ge_(self.threshold)
        return x * keep.to(x.dtype).mul_(256 / (256 - self.threshold))
