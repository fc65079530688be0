"""The base of networks that read a series in chunks and answer at every step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.data.windows import Windows
from fluxml.models.base import Count, Examples
from fluxml.models.neural import Neural
from fluxml.models.nn.trainer import Batch

INFERENCE_STEPS = 8192
FEWEST_CHUNKS = 64


class Sequential(Neural):
    """The network maps batch × `span(n)` steps × channels to outputs, of which the last n steps count.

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

    @property
    def anchored(self) -> bool:
        """Whether an output depends on where its chunk begins, which must then be a fixed date."""
        return False

    @property
    def longest_chunk(self) -> int:
        return self.chunk

    def span(self, length: int) -> int:
        """How many steps are read for a chunk of `length` targets."""
        return self.reach - 1 + length

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return super().loss(output[..., -target.shape[-1] :], target)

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

    def _reader(
        self, x: Windows, ends: np.ndarray, positions: np.ndarray, length: int, size: int
    ) -> Iterator[Tensor]:
        """The inputs of the chunks that end at `ends`, `size` of its last axis at a time."""
        values = self.tensor(x.values)
        back = torch.arange(self.span(length) - 1, -1, -1, device=values.device)
        limits = torch.tensor(np.stack([ends, positions], axis=-1), device=values.device)
        for piece in limits.split(size, dim=-2):
            rows = torch.where(back <= piece[..., 1:], piece[..., :1] - back, len(values) - 1)
            yield nn.functional.embedding(rows.clamp_(max=len(values) - 1), values)

    def batches(self, examples: Examples, rngs: Sequence[np.random.Generator]) -> Iterator[Batch]:
        rows = self.rows_a_batch(len(examples.y))
        length = min(self.longest_chunk, rows)
        size = rows // length
        epochs = [self._shuffled(examples.x, length, rng) for rng in rngs]
        ends = np.stack([ends for ends, _ in epochs])
        samples = np.stack([samples for _, samples in epochs])
        targets = self.tensor(np.append(examples.y, np.nan)[samples]).split(size, dim=1)
        reader = self._reader(examples.x, ends, examples.x.position[ends], length, size)
        for index, inputs in enumerate(reader):
            yield index / len(targets), inputs, targets[index]

    def _shuffled(self, x: Windows, length: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An epoch's chunks, cut at a random place."""
        ends, samples = x.chunks(length, shift=int(rng.integers(length)))
        order = rng.permutation(len(ends))
        if self.stacks:  # all repeats need as many, wherever theirs were cut
            order = np.resize(order, len(x.chunks(length)[0]))
        return ends[order], samples[order]

    def outputs(self, network: nn.Module, x: Windows, length: int | None = None) -> Tensor:
        length = length or self.inference_chunk
        if self.anchored:
            ends, samples, positions = x.anchored_chunks(length)
        else:
            length = min(length, len(x))
            ends, samples = x.chunks(length)
            positions = x.position[ends]
        size = max(FEWEST_CHUNKS if self.anchored else 1, INFERENCE_STEPS // self.span(length))
        steps = torch.cat(
            [network(inputs)[:, -length:] for inputs in self._reader(x, ends, positions, length, size)]
        )
        return steps[torch.tensor(samples >= 0, device=steps.device)]
