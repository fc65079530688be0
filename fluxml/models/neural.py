"""The base of torch models: a subclass says what the network is, and the trainer does the rest."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.models.base import Count, Examples, Model, Monitor, NonNegative, Positive
from fluxml.models.trainer import Batch, Schedule, masked_mse, resolve_device, train

MIN_BATCHES = 24  # batches shrink on small data, so that an epoch still makes progress
MIN_BATCH_SIZE = 16
INFERENCE_ROWS = 16384


class Neural(Model):
    """Feeds the network one sample a row. The network's last layer is called `head`."""

    # In single precision, a row's prediction would depend slightly on the rows predicted with it.
    inference_dtype: ClassVar[torch.dtype] = torch.float64

    epochs: Count = 30
    learning_rate: Positive = 3e-3
    batch_size: Count = 256
    weight_decay: NonNegative = 0.01
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    patience: Count = 10
    stop_epoch: Count | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def build(self) -> nn.Module:
        raise NotImplementedError

    def initialise(self, network: nn.Module, train: Examples, validation: Examples | None) -> None:
        """Set starting weights other than torch's own."""

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return masked_mse(output, target)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=resolve_device(self.device))

    def rows_a_batch(self, rows: int) -> int:
        return min(self.batch_size, max(MIN_BATCH_SIZE, rows // MIN_BATCHES))

    def batches(self, examples: Examples, rng: np.random.Generator) -> Iterator[Batch]:
        """One shuffled epoch."""
        order = rng.permutation(len(examples.y))
        x, y = self.tensor(examples.x[order]), self.tensor(examples.y[order])
        size = self.rows_a_batch(len(y))
        for start in range(0, len(y), size):
            yield start / len(y), x[start : start + size], y[start : start + size]

    def outputs(self, network: nn.Module, x: Any) -> Tensor:
        """The network's output for every sample, in pieces of bounded memory."""
        dtype = next(network.parameters()).dtype
        return torch.cat([network(piece.to(dtype)) for piece in self.tensor(x).split(INFERENCE_ROWS)])

    def validation_outputs(self, network: nn.Module, examples: Examples) -> Tensor:
        return self.outputs(network, examples.x)

    def validation_loss(self, network: nn.Module, examples: Examples) -> float:
        with torch.no_grad():
            return self.loss(
                self.validation_outputs(network.eval(), examples), self.tensor(examples.y)
            ).item()

    def learn(self, examples: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        device = resolve_device(self.device)
        rng = np.random.default_rng(self.random_state)
        schedule = Schedule(
            self.epochs,
            self.learning_rate,
            self.weight_decay,
            self.schedule == "one_cycle",
            self.patience,
            self.stop_epoch,
        )
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(self.random_state)
            network = self.build().to(device)
            self.initialise(network, examples, validation)
            validate = (lambda: self.validation_loss(network, validation)) if validation else None
            trained = train(
                network, lambda: self.batches(examples, rng), self.loss, validate, schedule, monitor
            )
        self.weights_ = {name: value.cpu().numpy() for name, value in trained.weights.items()}
        self.best_epoch_ = trained.epoch
        self.curves_ |= {"train_loss": trained.train_loss, "validation_loss": trained.validation_loss}

    def choices(self) -> dict[str, Any]:
        return {"stop_epoch": self.best_epoch_}

    def network(self) -> nn.Module:
        """The fitted network, ready to predict."""
        with torch.random.fork_rng(devices=[]):
            network = self.build()
        network.load_state_dict({name: torch.tensor(value) for name, value in self.weights_.items()})
        return network.to(resolve_device(self.device), self.inference_dtype).eval()

    def infer(self, x: Any) -> np.ndarray:
        with torch.no_grad():
            return self.outputs(self.network(), x).cpu().numpy().astype(np.float64)
