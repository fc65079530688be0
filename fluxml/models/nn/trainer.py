"""The one training loop of all torch models."""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from fluxml.models.base import Monitor

# The share of the epoch that came before this batch; then the input and the target of each network.
Batch = tuple[float, Tensor, Tensor]
Loss = Callable[[Tensor, Tensor], Tensor]
Validate = Callable[[nn.Module], float]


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
    averaging: bool

    def rate(self, done: float) -> float:
        """The learning rate once the share `done` of all epochs has passed."""
        if not self.one_cycle:
            return self.learning_rate
        return self.learning_rate * min(0.05 + done / 0.15, (1 + math.cos(math.pi * done)) / 2 + 0.002)


@dataclass
class Learner:
    """A network in training, and the weights of its best epoch so far: by validation loss, or the last."""

    network: nn.Module
    last_epoch: int
    epoch: int = 0
    weights: dict[str, Tensor] = field(default_factory=dict)
    train_loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)

    def end_epoch(self, network: nn.Module, loss: float, validate: Validate | None, patience: int) -> None:
        self.train_loss.append(loss)
        epoch = len(self.train_loss)
        if not math.isfinite(loss):
            if not (validate and self.weights):
                raise FloatingPointError("the training loss is not finite; lower the learning rate")
            self.last_epoch = epoch
            return
        if validate:
            self.validation_loss.append(validate(network))
        if not validate or not self.epoch or self.validation_loss[-1] < self.validation_loss[self.epoch - 1]:
            self.epoch = epoch
            self.weights = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - self.epoch >= patience:
            self.last_epoch = epoch


class _AdamState(NamedTuple):
    parameter: Tensor
    mean: Tensor
    square: Tensor
    steps: Tensor


class _AdamW:
    """torch's fused update, called directly: its optimiser class costs more than a small network's step."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        self.update = partial(
            adamw, fused=True, amsgrad=False, maximize=False, beta1=0.9, beta2=0.999, eps=1e-8
        )
        self.weight_decay = weight_decay
        self.states = [
            _AdamState(
                each, torch.zeros_like(each), torch.zeros_like(each), torch.zeros((), device=each.device)
            )
            for each in parameters
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Update the parameters that have a gradient, and clear it."""
        reached = [state for state in self.states if state.parameter.grad is not None]
        parameters, means, squares, steps = map(list, zip(*reached, strict=True))
        gradients = [each.grad for each in parameters]
        self.update(parameters, gradients, means, squares, [], steps, lr=rate, weight_decay=self.weight_decay)
        for each in parameters:
            each.grad = None


def _joint_parameters(networks: Sequence[nn.Module]) -> dict[str, Tensor]:
    """One network's parameters, or those of several, stacked. Each network's own become views of the stack."""
    if len(networks) == 1:
        return dict(networks[0].named_parameters())
    stacked, _ = torch.func.stack_module_state(list(networks))
    for index, network in enumerate(networks):
        for name, parameter in network.named_parameters():
            parameter.data = stacked[name].data[index]
    return stacked


def train(
    learners: Sequence[Learner],
    batches: Callable[[], Iterable[Batch]],
    loss: Loss,
    validate: Validate | None,
    schedule: Schedule,
    monitor: Monitor | None,
) -> None:
    """Run Adam. Several networks of one shape step together, and each ends as it would have alone.

    With averaging, what is validated and kept is the mean of the weights over the epoch. That takes
    out the noise of a high learning rate, which early stopping would otherwise choose by.
    """
    networks = [learner.network for learner in learners]
    judged = deepcopy(networks) if schedule.averaging else networks
    for network in judged:
        for layer in network.modules():
            if isinstance(layer, nn.RNNBase):
                layer.flatten_parameters()  # cuDNN would otherwise gather a copy's weights at every call
    parameters = _joint_parameters(networks)
    means = list(_joint_parameters(judged).values()) if schedule.averaging else []
    optimiser = _AdamW(parameters.values(), schedule.weight_decay)

    penalty = getattr(networks[0], "penalty", lambda: 0)  # a term that the network adds to the loss
    # The outputs for stacked parameters and inputs. A network may know a faster way to them.
    together = getattr(networks[0], "together", torch.vmap(partial(torch.func.functional_call, networks[0])))

    def losses(inputs: Tensor, target: Tensor) -> Tensor:
        if len(networks) == 1:
            return loss(networks[0](inputs[0]), target[0])
        return torch.vmap(loss)(together(parameters, inputs), target)

    networks[0].zero_grad()
    for epoch in range(1, schedule.epochs + 1):
        active = [index for index, learner in enumerate(learners) if epoch <= learner.last_epoch]
        if not active:
            break
        networks[0].train()
        record: list[Tensor] = []
        for share, inputs, target in batches():
            value = losses(inputs, target)
            (value.sum() + penalty()).backward()
            optimiser.step(schedule.rate((epoch - 1 + share) / schedule.epochs))
            with torch.no_grad():
                for mean, parameter in zip(means, parameters.values(), strict=False):
                    mean.lerp_(parameter, 2 / (len(record) + 2))
            record.append(value.detach())
        epoch_losses = torch.stack(record).mean(dim=0).reshape(-1).tolist()
        for index in active:
            learners[index].end_epoch(judged[index], epoch_losses[index], validate, schedule.patience)
        if monitor and validate:
            monitor(epoch / schedule.epochs, fmean(learner.validation_loss[-1] for learner in learners))
