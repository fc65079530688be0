"""The fitness of whole populations of small networks, as batched tensor work in pieces of bounded memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fluxml.models.nn.turns import TORCH_TURN

# Values to a piece, which holds at least one network. On a CPU, one that stays in the cache is the fastest.
PIECE = {"cpu": 2**18, "cuda": 2**26}
ADAM_DECAYS = (0.9, 0.999)
ADAM_EPSILON = 1e-8

# Each overwrites its argument.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": Tensor.sigmoid_,
    "sin": Tensor.sin_,
    "radbas": lambda z: z.square_().clamp_(max=40).neg_().exp_(),  # the clamp avoids slow subnormal numbers
    "hardlim": lambda z: z.ge_(0),
}


class Population:
    """A fitness function over some rows. Rows lie on the last axis, so that one product serves all networks."""

    def __init__(self, x: np.ndarray, y: np.ndarray, device: torch.device, values: int) -> None:
        """`values` is how many numbers `errors` holds at once for each network."""
        self.most = networks_a_piece(values, device)
        with_ones = np.vstack([x.T, np.ones(len(x))])
        self.x = torch.tensor(with_ones, dtype=torch.float32, device=device).contiguous()
        self.y = torch.tensor(y, dtype=torch.float32, device=device)

    def errors(self, genes: Tensor) -> Tensor:
        raise NotImplementedError

    def pieces(self, genes: np.ndarray) -> tuple[Tensor, ...]:
        population = torch.tensor(genes, dtype=torch.float32, device=self.y.device)
        return population.tensor_split(math.ceil(len(genes) / self.most))

    def __call__(self, genes: np.ndarray) -> np.ndarray:
        with TORCH_TURN:
            errors = [self.errors(piece) for piece in self.pieces(genes)]
        return torch.cat(errors).double().cpu().numpy()


def networks_a_piece(values: int, device: torch.device) -> int:
    return max(1, PIECE[device.type] // values)


@dataclass(frozen=True)
class Layer:
    """The genes of a hidden layer: its weights, node by node, and then its biases."""

    hidden: int
    inputs: int

    @property
    def size(self) -> int:
        return self.hidden * (self.inputs + 1)

    def matrices(self, genes: Tensor) -> Tensor:
        """Networks × nodes × (inputs + 1), with the bias last."""
        weights, bias = genes[:, : self.size].split([self.size - self.hidden, self.hidden], dim=1)
        return torch.cat([weights.unflatten(1, (self.hidden, self.inputs)), bias[..., None]], dim=2)

    def genes(self, matrices: Tensor) -> Tensor:
        return torch.cat([matrices[..., :-1].flatten(1), matrices[..., -1]], dim=1)


class Elms(Population):
    """The root of the ridge loss, MSE + alpha (|β|² + 1), that each hidden layer leaves at its best β."""

    def __init__(
        self, x: np.ndarray, y: np.ndarray, device: torch.device, hidden: int, activation: str, alpha: float
    ) -> None:
        size = 4 * (hidden // 4 + 1)  # with room for y; BLAS is faster at multiples of four
        super().__init__(x, y, device, size**2)
        self.layer = Layer(hidden, x.shape[1])
        self.activation = ACTIVATIONS[activation]
        self.alpha = alpha
        self.size = size
        self.at_once = min(self.most, networks_a_piece(size * len(y), device))
        self._reserve(0)

    def _reserve(self, networks: int) -> None:
        self.nodes = self.y.new_empty((networks * self.layer.hidden, len(self.y)))
        self.design = self.y.new_zeros((networks, self.size, len(self.y)), dtype=torch.float64)
        self.design[:, -1] = self.y

    def errors(self, genes: Tensor) -> Tensor:
        """With y as the design's last row, the Cholesky factor of its Gram matrix ends in the residual."""
        if len(self.design) < (needed := min(self.at_once, len(genes))):
            self._reserve(needed)
        grams = torch.cat([self._gram(part) for part in self.layer.matrices(genes).split(len(self.design))])
        grams.diagonal(dim1=1, dim2=2).add_(self.alpha * len(self.y))
        factor, failed = torch.linalg.cholesky_ex(grams)
        return factor[:, -1, -1].masked_fill(failed > 0, torch.nan) / len(self.y) ** 0.5

    def _gram(self, layers: Tensor) -> Tensor:
        """In double precision, because a Gram matrix squares the condition number."""
        count, hidden, _ = layers.shape
        nodes = self.activation(torch.mm(layers.flatten(0, 1), self.x, out=self.nodes[: count * hidden]))
        design = self.design[:count]
        design[:, :hidden] = nodes.view(count, hidden, -1)
        if design.is_cuda:
            return design @ design.mT
        values = design.numpy()  # NumPy sees that the product is symmetric, and computes only half of it
        return torch.from_numpy(values @ values.mT)


class Perceptrons(Population):
    """The mean absolute error of networks with one tanh layer, after some full-batch steps of Adam on the MSE.

    The genes are the hidden layer's, the output weights and the output bias: torch's order of parameters.
    """

    def __init__(
        self, x: np.ndarray, y: np.ndarray, device: torch.device, hidden: int, steps: int, rate: float
    ) -> None:
        super().__init__(x, y, device, hidden * len(y))
        self.hidden = hidden
        self.layer = Layer(hidden, x.shape[1])
        self.steps = steps
        self.rate = rate
        self.x *= 2  # tanh z = 2 sigmoid(2z) − 1, and the sigmoid is three times as fast

    def errors(self, genes: Tensor) -> Tensor:
        return self._residuals(genes).abs_().mean(dim=(1, 2))

    def rmse(self, genes: np.ndarray) -> np.ndarray:
        """The root mean squared error after the training."""
        with TORCH_TURN:
            squares = [self._residuals(piece).square_().mean(dim=(1, 2)) for piece in self.pieces(genes)]
        return torch.cat(squares).sqrt().cpu().numpy()

    def trained(self, genes: np.ndarray) -> np.ndarray:
        """The genes after the training."""
        with TORCH_TURN:
            pieces = [self._parts(self._descended(piece)) for piece in self.pieces(genes)]
        joined = [
            torch.cat([self.layer.genes(inner), outer[:, 0], bias[:, 0]], dim=1)
            for inner, outer, bias in pieces
        ]
        return torch.cat(joined).cpu().numpy()

    def _residuals(self, genes: Tensor) -> Tensor:
        _, residuals = self._forward(*self._parts(self._descended(genes)))
        return residuals

    def _parts(self, flat: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Views of the hidden matrices, the output weights and the output biases, which lie in that order."""
        count = len(flat) // (self.layer.size + self.hidden + 1)
        inner, outer, bias = flat.split([count * self.layer.size, count * self.hidden, count])
        return inner.view(count, self.hidden, -1), outer.view(count, 1, -1), bias.view(count, 1, 1)

    def _forward(self, inner: Tensor, outer: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        sigmoid = (inner @ self.x).sigmoid_()
        offset = bias - outer.sum(dim=2, keepdim=True)
        return sigmoid, (offset - self.y).baddbmm_(outer, sigmoid, alpha=2)

    def _descended(self, genes: Tensor) -> Tensor:
        """The weights after the steps, in the order of `_parts`.

        Gradients are written out, because autograd would keep and revisit several copies of the hidden layer.
        """
        blocks = [self.layer.matrices(genes), genes[:, self.layer.size : -1], genes[:, -1]]
        flat = torch.cat([block.flatten() for block in blocks])
        gradient, mean, square = (torch.zeros_like(flat) for _ in range(3))
        inner, outer, bias = self._parts(flat)
        of_inner, of_outer, of_bias = self._parts(gradient)
        rows = self.x.T.contiguous()
        first, second = ADAM_DECAYS
        for step in range(1, self.steps + 1):
            sigmoid, error = self._forward(inner, outer, bias)
            error *= 2 / len(self.y)
            torch.sum(error, dim=2, keepdim=True, out=of_bias)
            torch.baddbmm(of_bias, error, sigmoid.mT, beta=-1, alpha=2, out=of_outer)
            torch.ops.aten.sigmoid_backward.grad_input(error, sigmoid, grad_input=sigmoid)
            torch.mul(sigmoid @ rows, 2 * outer.mT, out=of_inner)
            mean.lerp_(gradient, 1 - first)
            square.lerp_(gradient.square_(), 1 - second)
            spread = (square / (1 - second**step)).sqrt_().add_(ADAM_EPSILON)
            flat.addcdiv_(mean, spread, value=-self.rate / (1 - first**step))
        return flat
