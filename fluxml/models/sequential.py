"""The base of networks that read a series in chunks and answer at every step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.data.windows import Windows
from fluxml.models.base import Count, Examples
from fluxml.models.neural import Neural
from fluxml.models.trainer import Batch

INFERENCE_STEPS = 8192


class Sequential(Neural):
    """The network maps batch × (reach − 1 + n) steps × channels to batch × n outputs.

    A chunk of n targets shares its warm-up steps, so training costs little more than one pass over
    the series, where one window a target would cost `reach` passes.
    """

    uses_history = True
    learns_gaps = True
    inference_dtype = torch.float32

    chunk: Count = 128
    gap_flags: bool = True  # a channel for each input that says where it is missing

    @property
    def reach(self) -> int:
        """How many steps, its own included, lie behind an output."""
        raise NotImplementedError

    @property
    def inference_chunk(self) -> int:
        return 1024

    def view(self, samples: Windows) -> Windows:
        return samples

    def accept_training(self, X: Windows, y: Any) -> tuple[Windows, np.ndarray]:
        self.history_ = X.history
        self.channels_ = X.values.shape[1] + self.gap_flags * len(X.names)
        return X, np.asarray(y, dtype=np.float64)

    def accept(self, X: Windows) -> Windows:
        return X

    def own_rows(self, x: Windows) -> np.ndarray:
        return x.values[x.rows]

    def encode(self, x: Windows) -> Windows:
        """Scaled channels, with one last row of nothing that stands for the time before a series."""
        values = np.vstack([super().encode(x.values), np.full(x.values.shape[1], np.nan)])
        flags = np.isnan(values[:, : self.gap_flags * len(x.names)])
        return replace(x, values=np.hstack([np.nan_to_num(values), flags], dtype=np.float32))

    def _reader(self, x: Windows, ends: np.ndarray, length: int, size: int) -> Iterator[Tensor]:
        """The inputs of the chunks that end at `ends`, `size` chunks at a time."""
        values = self.tensor(x.values)
        back = torch.arange(self.reach + length - 2, -1, -1, device=values.device)
        limits = torch.tensor(np.stack([ends, x.position[ends]], axis=1), device=values.device)
        for piece in limits.split(size):
            yield values[torch.where(back <= piece[:, 1:], piece[:, :1] - back, -1)]

    def batches(self, examples: Examples, rng: np.random.Generator) -> Iterator[Batch]:
        rows = self.rows_a_batch(len(examples.y))
        length = min(self.chunk, rows)
        ends, samples = examples.x.chunks(length, shift=int(rng.integers(length)))
        order = rng.permutation(len(ends))
        size = rows // length
        targets = self.tensor(np.append(examples.y, np.nan)[samples[order]]).split(size)
        for index, inputs in enumerate(self._reader(examples.x, ends[order], length, size)):
            yield index / len(targets), inputs, targets[index]

    def outputs(self, network: nn.Module, x: Windows, length: int | None = None) -> Tensor:
        length = min(length or self.inference_chunk, len(x))
        ends, samples = x.chunks(length)
        size = max(1, INFERENCE_STEPS // (self.reach + length))
        steps = torch.cat([network(inputs) for inputs in self._reader(x, ends, length, size)])
        return steps[torch.tensor(samples >= 0, device=steps.device)]
