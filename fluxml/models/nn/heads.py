"""Evolving the starting weights of any network's head, under the network's own loss."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from fluxml.evolution.search import Optimiser, Space
from fluxml.models.base import Curves
from fluxml.models.evolving import search_weights, set_weights
from fluxml.models.nn.populations import networks_a_piece
from fluxml.models.nn.trainer import Batch, Loss

# The fitness takes training batches until it has this many measured targets, and ten for each gene.
LEAST_VALUES = 2048
VALUES_A_GENE = 10


class _Call(NamedTuple):
    module: nn.Module
    arguments: Any
    output: Any


def evolve_head(
    network: nn.Module, batches: Iterable[Batch], loss: Loss, search: Optimiser, seed: int
) -> Curves:
    """Set the weights of `network.head` to the best that the search finds, unless its own are better."""
    head = network.get_submodule("head")
    parameters = dict(head.named_parameters("head"))
    plain = nn.utils.parameters_to_vector(parameters.values()).detach()
    inputs, target = _first_batches(batches, max(LEAST_VALUES, VALUES_A_GENE * len(plain)))

    def loss_with(genes: Tensor) -> Tensor:
        parts = genes.split([parameter.numel() for parameter in parameters.values()])
        weights = {
            name: part.view_as(old) for (name, old), part in zip(parameters.items(), parts, strict=True)
        }
        return loss(functional_call(network, weights, inputs), target)

    def fitness(genes: np.ndarray) -> np.ndarray:
        losses = vmap(loss_with, chunk_size=networks_a_piece(target.numel(), plain.device))
        return losses(plain.new_tensor(genes)).cpu().numpy()

    with torch.no_grad(), _replaying(network.eval(), head, inputs) as features:
        space = Space.within(features.shape[-1] ** -0.5, len(plain))  # the range of torch's own draw
        genes, curves = search_weights(search, fitness, space, plain.cpu().numpy(), seed)
    if not curves["plain_fitness"][0] < curves["best_fitness"][-1]:
        set_weights(head, genes)
    return curves


def _first_batches(batches: Iterable[Batch], values: int) -> tuple[Tensor, Tensor]:
    """The inputs and targets of as many batches as it takes to have `values` measured targets."""
    inputs = []
    targets = []
    for _, (x,), (y,) in batches:
        inputs.append(x)
        targets.append(y)
        values -= int(y.isfinite().sum())
        if values <= 0:
            break
    return torch.cat(inputs), torch.cat(targets)


@contextmanager
def _replaying(network: nn.Module, head: nn.Module, inputs: Tensor) -> Iterator[Tensor]:
    """Yield what reaches the head. Meanwhile, the layers before it give their outputs without computing them."""
    calls: list[_Call] = []
    with ExitStack() as hooks:
        for module in network.modules():
            hooks.enter_context(module.register_forward_hook(lambda *call: calls.append(_Call(*call))))
        network(inputs)
    modules = [call.module for call in calls]
    head_place = modules.index(head)
    (features,) = calls[head_place].arguments
    with ExitStack() as patches:
        for module, _, output in calls[:head_place]:
            if modules.count(module) == 1 and module not in head.modules():
                module.forward = partial(_recorded, output)
                patches.callback(delattr, module, "forward")
        yield features


def _recorded(output: Any, *arguments: Any, **options: Any) -> Any:
    return output
