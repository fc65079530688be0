"""The TCN's layer: a causal convolution, a rectifier and dropout, with few passes over memory."""

from typing import Any

import torch
from torch import Tensor, nn

SPARE_MASK = 2**16


class _Rectified(torch.autograd.Function):
    """With steps as the first axis, each tap's input is a block of rows, so nothing is copied."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, shift: int, mask: Tensor | None) -> Tensor:
        taps = weight.split(x.shape[1], dim=1)
        rows = len(x) - (len(taps) - 1) * shift
        out = torch.addmm(bias, x[:rows], taps[0].T)
        for index, tap in enumerate(taps[1:], 1):
            out.addmm_(x.narrow(0, index * shift, rows), tap.T)
        out.relu_()
        if mask is not None:
            out.mul_(mask[: out.numel()].view_as(out))
        ctx.save_for_backward(x, weight, out)
        ctx.shift = shift
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, out = ctx.saved_tensors
        grad = torch.ops.aten.threshold_backward(grads[0], out, 0)  # what was dropped is zero too
        taps = weight.split(x.shape[1], dim=1)
        blocks = [slice(index * ctx.shift, index * ctx.shift + len(out)) for index in range(len(taps))]
        grad_x = None
        if ctx.needs_input_grad[0]:
            grad_x = torch.zeros_like(x)
            for block, tap in zip(blocks, taps, strict=True):
                grad_x[block].addmm_(grad, tap)
        grad_weight = torch.cat([grad.T @ x[block] for block in blocks], dim=1)
        return grad_x, grad_weight, grad.sum(dim=0), None, None


class Masks:
    """Dropout masks as random slices of one long draw, which costs far less than a draw for each."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self._pool = torch.empty(0)

    def draw(self, size: int, like: Tensor) -> Tensor:
        if len(self._pool) < size + SPARE_MASK:
            self._pool = like.new_empty(size + SPARE_MASK).bernoulli_(1 - self.rate)
        return self._pool.narrow(0, int(torch.randint(len(self._pool) - size, ())), size)


class CausalLayer(nn.Module):
    """A weight-normalised dilated convolution, then ReLU and dropout, over steps × batch × channels.

    It is unpadded: the output lacks the first (kernel − 1) × dilation steps.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int, masks: Masks) -> None:
        super().__init__()
        linear = nn.Linear(kernel * inputs, outputs)
        self.direction = linear.weight
        self.bias = linear.bias
        self.length = nn.Parameter(linear.weight.detach().norm(dim=1, keepdim=True))
        self.dilation = dilation
        self.masks = masks

    def forward(self, x: Tensor) -> Tensor:
        steps, batch, _ = x.shape
        length: Tensor = self.length
        bias: Tensor = self.bias
        mask = None
        if self.training and self.masks.rate:
            mask = self.masks.draw(steps * batch * len(bias), x)
            length = length / (1 - self.masks.rate)
            bias = bias / (1 - self.masks.rate)
        weight = self.direction * (length / torch.linalg.vector_norm(self.direction, dim=1, keepdim=True))
        out = _Rectified.apply(x.flatten(0, 1), weight, bias, self.dilation * batch, mask)
        return out.unflatten(0, (-1, batch))
