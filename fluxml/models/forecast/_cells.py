"""Convolutional recurrent layers over the grid of stations. Only the cell's update differs between them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

FEW_STATIONS = 24

State = tuple[Tensor, ...]  # the first is the output


def mgm_update(given: Tensor, recalled: Tensor, state: State) -> State:
    """The minimal gated memory: one pre-activation feeds both the gate and the candidate."""
    z = given + recalled
    forget = nn.functional.hardsigmoid(1.2 * z)  # clip(0.2 z + 0.5, 0, 1); torch's own slope is 1/6
    return (torch.lerp(z.tanh(), state[0], forget),)


def gru_update(given: Tensor, recalled: Tensor, state: State) -> State:
    width = state[0].shape[-2]
    (gates_x, new_x), (gates_h, new_h) = (
        part.split([2 * width, width], dim=-2) for part in (given, recalled)
    )
    reset, keep = (gates_x + gates_h).sigmoid().chunk(2, dim=-2)
    return (torch.lerp((new_x + reset * new_h).tanh(), state[0], keep),)


def lstm_update(given: Tensor, recalled: Tensor, state: State) -> State:
    width = state[0].shape[-2]
    gates, new = (given + recalled).split([3 * width, width], dim=-2)
    admit, keep, emit = gates.sigmoid().chunk(3, dim=-2)
    memory = keep * state[1] + admit * new.tanh()
    return emit * memory.tanh(), memory


class Cell(NamedTuple):
    update: Callable[[Tensor, Tensor, State], State]
    gates: int
    states: int


CELLS = {"mgm": Cell(mgm_update, 1, 1), "gru": Cell(gru_update, 3, 1), "lstm": Cell(lstm_update, 4, 2)}


class GridConvolution(nn.Module):
    """A same-padded 3 × 3 convolution over steps × stations × channels × batch, with empty cells masked.

    River grids are small and sparse, so one matrix product hands each station its neighbours, and a
    second applies the filters. The first grows with the square of the stations, so many are gathered instead.
    """

    def __init__(self, places: list[list[int]], inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        grid = torch.tensor(places)
        shifts = torch.cartesian_prod(*[torch.arange(-1, 2)] * 2)
        taps = (grid[:, None, None] + shifts[:, None] == grid).all(dim=-1)  # station × tap × neighbour
        taps = taps[:, taps.any(dim=2).any(dim=0)]
        self.taps: Tensor
        self.register_buffer("taps", taps.flatten(0, 1).float(), persistent=False)
        # Each tap's neighbour, or one past the last station for an empty cell.
        sources = torch.where(taps.any(dim=2), taps.int().argmax(dim=2), len(places))
        self.sources: Tensor
        self.register_buffer("sources", sources.flatten(), persistent=False)
        self.filters = nn.Linear(taps.shape[1] * inputs, outputs, bias)

    def forward(self, x: Tensor) -> Tensor:
        steps, stations, _, batch = x.shape
        if stations <= FEW_STATIONS:
            near = torch.bmm(self.taps.expand(steps, -1, -1), x.flatten(2))
        else:
            near = nn.functional.pad(x.flatten(2), (0, 0, 0, 1)).index_select(1, self.sources)
        near = near.view(steps * stations, -1, batch)
        out = torch.bmm(self.filters.weight.expand(len(near), -1, -1), near).unflatten(0, (steps, stations))
        return out if self.filters.bias is None else out + self.filters.bias[:, None]


class RecurrentLayer(nn.Module):
    """Steps × stations × channels × batch, in and out."""

    def __init__(self, cell: Cell, places: list[list[int]], inputs: int, width: int) -> None:
        super().__init__()
        self.cell = cell
        self.width = width
        self.given = GridConvolution(places, inputs, cell.gates * width)
        self.recalled = GridConvolution(places, width, cell.gates * width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        state: State = (x.new_zeros(1, x.shape[1], self.width, x.shape[3]),) * self.cell.states
        outputs = []
        for given in self.given(x).split(1):
            state = self.cell.update(given, self.recalled(state[0]), state)
            outputs.append(state[0])
        return torch.cat(outputs)
