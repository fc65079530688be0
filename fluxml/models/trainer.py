"""The one training loop of all torch models."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from fluxml.errors import InputError
from fluxml.models.base import Monitor

# The share of the epoch that came before this batch, the network's input, and the target.
Batch = tuple[float, Tensor, Tensor]
Loss = Callable[[Tensor, Tensor], Tensor]


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("CUDA was asked for, but torch finds no GPU here. Use the device 'auto' or 'cpu'.")
    return torch.device(name)


def masked_mean(values: Tensor, target: Tensor) -> Tensor:
    """The mean of `values` where the target was measured."""
    measured = ~target.isnan()
    return (values * measured).sum() / measured.sum().clamp(min=1)


def masked_mse(output: Tensor, target: Tensor) -> Tensor:
    return masked_mean((output - target.nan_to_num()).square(), target)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float
    one_cycle: bool
    patience: int
    stop_epoch: int | None

    def rate(self, done: float) -> float:
        """The learning rate once the share `done` of all epochs has passed."""
        if not self.one_cycle:
            return self.learning_rate
        return self.learning_rate * min(0.05 + done / 0.15, (1 + math.cos(math.pi * done)) / 2 + 0.002)


@dataclass
class Trained:
    weights: dict[str, Tensor]
    epoch: int = 0
    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)


def train(
    network: nn.Module,
    batches: Callable[[], Iterable[Batch]],
    loss: Loss,
    validate: Callable[[], float] | None,
    schedule: Schedule,
    monitor: Monitor | None,
) -> Trained:
    """Run Adam, and return the weights of the epoch with the lowest validation loss, or the last."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
    result, lowest = Trained({}), math.inf
    for epoch in range(1, min(schedule.stop_epoch or schedule.epochs, schedule.epochs) + 1):
        network.train()
        losses = []
        for share, inputs, target in batches():
            optimiser.param_groups[0]["lr"] = schedule.rate((epoch - 1 + share) / schedule.epochs)
            optimiser.zero_grad()
            value = loss(network(inputs), target)
            value.backward()
            optimiser.step()
            losses.append(value.detach())
        result.train_loss.append(torch.stack(losses).mean().item())
        if not math.isfinite(result.train_loss[-1]):
            if validate and result.weights:
                break
            raise FloatingPointError("the training loss is not finite; lower the learning rate")
        if validate:
            result.validation_loss.append(validate())
            if monitor:
                monitor(epoch / schedule.epochs, result.validation_loss[-1])
        if not validate or result.validation_loss[-1] < lowest:
            lowest = result.validation_loss[-1] if validate else lowest
            result.weights = {name: value.clone() for name, value in network.state_dict().items()}
            result.epoch = epoch
        elif epoch - result.epoch >= schedule.patience:
            break
    return result
