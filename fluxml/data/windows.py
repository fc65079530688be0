"""Samples that can look back in time without the windows ever being stored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

CARRY_STEPS = 6  # a missing input is stood in for by a value at most this old
LAGS = (1, 2, 4)
MEAN_SPANS = (4, 12, 48, 144, 336)


@dataclass(frozen=True)
class Windows:
    """The samples `rows` of a regular grid, each with the past of its own series behind it.

    The first `len(names)` columns of `values` are inputs; any others tell the time or the series. `position`
    counts the earlier rows of the same series. No model looks at more than `history` rows. `clock`
    numbers the steps from a fixed date, wherever the file begins.
    """

    values: np.ndarray
    names: tuple[str, ...]
    position: np.ndarray
    rows: np.ndarray
    history: int
    clock: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, samples: np.ndarray | slice) -> Self:
        return replace(self, rows=self.rows[samples])

    def select(self, names: tuple[str, ...]) -> Self:
        columns = [*map(self.names.index, names), *range(len(self.names), self.values.shape[1])]
        return replace(self, values=self.values[:, columns], names=names)

    def lagged(self, lag: int) -> np.ndarray:
        values = self.values[np.maximum(self.rows - lag, 0), : len(self.names)]
        values[self.position[self.rows] < lag] = np.nan
        return values

    def current(self) -> np.ndarray:
        """Each sample's own row."""
        values = self.values[self.rows]
        inputs = values[:, : len(self.names)]
        for lag in range(1, min(CARRY_STEPS + 1, self.history)):
            np.copyto(inputs, self.lagged(lag), where=np.isnan(inputs))
        return values

    def summary(self) -> np.ndarray:
        """Each sample's own row, with recent values and trailing means of the inputs."""
        lags = [self.lagged(lag) for lag in LAGS if lag < self.history]
        spans = [span for span in MEAN_SPANS if span <= self.history]
        means = list(self._means(spans)) if spans else []
        return np.hstack([self.current(), *lags, *means])

    def _means(self, spans: list[int]) -> np.ndarray:
        inputs = self.values[:, : len(self.names)]
        means = np.empty((len(spans), len(self), inputs.shape[1]), dtype=inputs.dtype)
        starts = self.rows - np.minimum(self.position[self.rows], max(spans) - 1)
        # Each stretch has sums of its own, so that not even a rounding error comes from rows that it does not read.
        for samples in np.split(np.arange(len(self)), np.flatnonzero(starts[1:] > self.rows[:-1]) + 1):
            first = starts[samples].min()
            ends = self.rows[samples] + 1 - first
            begins = starts[samples] - first
            series = inputs[first:][: ends.max()]
            both = np.stack([np.nan_to_num(series), np.isfinite(series)])
            running = np.pad(both.cumsum(axis=1, dtype=np.float64), [(0, 0), (1, 0), (0, 0)])
            at_ends = running.take(ends, axis=1)
            for index, span in enumerate(spans):
                total, count = at_ends - running.take(np.maximum(ends - span, begins), axis=1)
                means[index, samples] = total / np.where(count > 0, count, np.nan)
        return means

    def chunks(self, length: int, shift: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Cover the samples with runs of at most `length` rows of one series.

        Returns each run's last row, and the samples at its `length` steps (-1 where there is none).
        A run ends on a sample, so nothing later than a sample is ever read.
        """
        is_last = self._last_in_block((self.position[self.rows] + shift) // length)
        return self.rows[is_last], self._placed(is_last, self.rows[is_last], length)

    def anchored_chunks(self, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same for runs that end at fixed dates, which may lie beyond the data. Also their ends' positions."""
        block, step = np.divmod((self.position if self.clock is None else self.clock)[self.rows], length)
        is_last = self._last_in_block(block)
        last = self.rows[is_last]
        rest = length - 1 - step[is_last]
        return last + rest, self._placed(is_last, last + rest, length), self.position[last] + rest

    def _last_in_block(self, block: np.ndarray) -> np.ndarray:
        return np.append((np.diff(block) != 0) | (np.diff(self.rows - self.position[self.rows]) != 0), True)

    def _placed(self, is_last: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
        chunk = np.cumsum(is_last) - is_last
        samples = np.full((len(ends), length), -1)
        samples[chunk, length - 1 - (ends[chunk] - self.rows)] = np.arange(len(self))
        return samples
