"""Several LSTMs of one shape, stepped together. torch's own LSTM takes one set of weights at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


def stacked_lstm(x: Tensor, input_weight: Tensor, state_weight: Tensor, bias: Tensor) -> Tensor:
    """From networks × batch × steps × channels to the states, as steps × networks × hidden × batch.

    The weights are those of `nn.LSTM`, with the networks as a first axis.
    """
    weight = torch.cat([state_weight, input_weight, bias[..., None]], dim=2)
    admit, keep, new, emit = weight.chunk(4, dim=1)  # the input, forget, cell and output gates
    # tanh z = 2 sigmoid(2z) − 1, so that one sigmoid serves all four gates.
    weight = torch.cat([admit, keep, 2 * new, emit], dim=1)
    return _Steps.apply(nn.functional.pad(x, (0, 1), value=1.0).permute(2, 0, 3, 1), weight)


@contextmanager
def _wide_products() -> Iterator[None]:
    """Hand products to oneDNN, which uses AVX-512 on AMD's processors too, where MKL does not.

    Permitting bfloat16 is torch's only switch for that. Among x86 processors oneDNN takes it up only
    on those with matrix units, so it is given on the others alone, and the arithmetic stays in float32.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = matmul.fp32_precision
    if torch.backends.mkl.is_available() and not torch.cpu.get_capabilities().get("amx_tile"):
        matmul.fp32_precision = "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


class _Steps(torch.autograd.Function):
    """The gradient is written out, because autograd's bookkeeping costs more than a step's arithmetic.

    In `backward`, `of_x` is the gradient of the loss with respect to `x`.
    """

    @staticmethod
    @_wide_products()
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        steps, networks, channels, batch = x.shape
        hidden = weight.shape[1] // 4
        given = x.new_zeros(steps + 1, networks, hidden + channels, batch)  # the last state, then the input
        given[:-1, :, hidden:] = x
        states = given[1:, :, :hidden]
        gates = x.new_empty(steps, networks, 4 * hidden, batch)
        memory = x.new_zeros(steps + 1, networks, hidden, batch)
        squashed = torch.empty_like(memory[1:])
        for inputs, all_gates, admit, keep, new, emit, before, after, tanh, state in zip(
            given, gates, *gates.chunk(4, dim=2), memory, memory[1:], squashed, states, strict=False
        ):
            torch.bmm(weight, inputs, out=all_gates).sigmoid_()
            torch.mul(keep, before, out=after).addcmul_(admit, new, value=2).sub_(admit)
            torch.add(after, after, out=tanh).sigmoid_().mul_(2).sub_(1)
            torch.mul(emit, tanh, out=state)
        ctx.save_for_backward(weight, given, gates, memory, squashed)
        return states

    @staticmethod
    @_wide_products()
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor]:
        weight, given, gates, memory, squashed = ctx.saved_tensors
        recall = weight[:, :, : memory.shape[2]].mT.contiguous()
        of_weight = torch.zeros_like(weight)
        of_gates = torch.zeros_like(gates[0])
        of_admit, of_keep, of_new, of_emit = of_gates.chunk(4, dim=1)
        of_memory = torch.zeros_like(memory[0])
        steps = zip(grads[0], given, gates, *gates.chunk(4, dim=2), memory, squashed, strict=False)
        for of_output, inputs, all_gates, admit, keep, new, emit, before, tanh in reversed(list(steps)):
            of_state = torch.baddbmm(of_output, recall, of_gates)
            torch.mul(of_state, tanh, out=of_emit)
            of_memory += torch.ops.aten.tanh_backward(of_state.mul_(emit), tanh)
            twice = of_memory + of_memory
            torch.mul(twice, new, out=of_admit).sub_(of_memory)
            torch.mul(of_memory, before, out=of_keep)
            torch.mul(twice, admit, out=of_new)
            of_memory *= keep
            torch.ops.aten.sigmoid_backward.grad_input(of_gates, all_gates, grad_input=of_gates)
            of_weight.baddbmm_(of_gates, inputs.mT)
        return None, of_weight
