"""The base of torch models: a subclass says what the network is, and the trainer does the rest."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from fluxml.evolution import optimiser
from fluxml.models.base import Count, Examples, Model, Monitor, NonNegative, Positive, refitting
from fluxml.models.devices import resolve_device
from fluxml.models.evolving import Search
from fluxml.models.nn import trainer
from fluxml.models.nn.heads import evolve_head
from fluxml.models.nn.trainer import Batch, Learner, Schedule, masked_mse
from fluxml.models.nn.turns import TORCH_TURN, borrowed_generator, seed_generator

MIN_BATCHES = 24  # batches shrink on small data, so that an epoch still makes progress
MIN_BATCH_SIZE = 16


class Neural(Model):
    """Feeds the network one sample a row. The network's last layer is called `head`."""

    # In single precision, a row's prediction would depend slightly on the rows predicted with it.
    inference_dtype: ClassVar[torch.dtype] = torch.float64
    inference_rows: ClassVar[int] = 16384
    stacks_on_cuda: ClassVar[bool] = True

    epochs: Count = 30
    learning_rate: Positive = 3e-3
    batch_size: Count = 256
    weight_decay: NonNegative = 0.01
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    patience: Count = 10
    averaging: bool = True  # keep each epoch's mean weights, not its last
    stop_epoch: Count | None = None
    evolve: Search = "none"  # how the head's starting weights are searched for
    evaluations: Count | None = None  # of random search
    device: Literal["auto", "cpu", "cuda"] = "auto"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "build" in vars(cls) and "stacks" not in vars(cls):  # not every network can be stacked
            cls.stacks = False

    def build(self) -> nn.Module:
        raise NotImplementedError

    def initialise(self, network: nn.Module, train: Examples, validation: Examples | None) -> None:
        """Set starting weights other than torch's own."""
        if self.evolve != "none":
            batches = self.batches(train, [np.random.default_rng(self.random_state)])
            search = optimiser(self.evolve, self.get_params(deep=False))
            self.curves_ |= evolve_head(network, batches, self.loss, search, self.random_state)

    def loss(self, output: Tensor, target: Tensor) -> Tensor:
        return masked_mse(output, target)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=resolve_device(self.device))

    def rows_a_batch(self, rows: int) -> int:
        return min(self.batch_size, max(MIN_BATCH_SIZE, rows // MIN_BATCHES))

    def batches(self, examples: Examples, rngs: Sequence[np.random.Generator]) -> Iterator[Batch]:
        """A shuffled epoch for each generator, side by side on the first axis."""
        x = self.tensor(examples.x)
        y = self.tensor(examples.y)
        orders = torch.tensor(np.stack([rng.permutation(len(y)) for rng in rngs]), device=y.device)
        size = self.rows_a_batch(len(y))
        for start in range(0, len(y), size):
            rows = orders[:, start : start + size]
            inputs = x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            target = y.index_select(0, rows.flatten()).unflatten(0, rows.shape)
            yield start / len(y), inputs, target

    def outputs(self, network: nn.Module, x: Any) -> Tensor:
        """The network's output for every sample, in pieces of bounded memory."""
        dtype = next(network.parameters()).dtype
        return torch.cat([network(piece.to(dtype)) for piece in self.tensor(x).split(self.inference_rows)])

    def validation_outputs(self, network: nn.Module, examples: Examples) -> Tensor:
        return self.outputs(network, examples.x)

    def validation_loss(self, network: nn.Module, examples: Examples) -> float:
        with torch.no_grad():
            outputs = self.validation_outputs(network.eval(), examples)
            return self.loss(outputs, self.tensor(examples.y)).item()

    def learn(self, train: Examples, validation: Examples | None, monitor: Monitor | None) -> None:
        self._train([self], train, validation, monitor)

    @classmethod
    def fit_repeats(
        cls, models: Sequence[Self], train: Examples, validation: Examples | None, monitor: Monitor | None
    ) -> None:
        on_cuda = resolve_device(models[0].device).type == "cuda"
        if not cls.stacks or (on_cuda and not cls.stacks_on_cuda):
            super().fit_repeats(models, train, validation, monitor)
            return
        first = models[0]
        before = dict(vars(first))
        scaled = first.prepare(*train, validation)  # it takes no seed, so one serves all
        prepared = {
            name: value
            for name, value in vars(first).items()
            if name not in before or before[name] is not value
        }
        for model in models[1:]:
            model.__dict__.update(deepcopy(prepared))
        first._train(models, *scaled, monitor)

    @classmethod
    def refit_repeats(cls, models: Sequence[Self], examples: Examples) -> None:
        with refitting(models):
            cls.fit_repeats(models, examples, None, None)

    def _train(
        self, models: Sequence[Self], train: Examples, validation: Examples | None, monitor: Monitor | None
    ) -> None:
        """Train `models`, which are this one and any repeats of it."""
        device = resolve_device(self.device)
        rngs = [np.random.default_rng(model.random_state) for model in models]
        one_cycle = self.schedule == "one_cycle"
        schedule = Schedule(
            self.epochs, self.learning_rate, self.weight_decay, one_cycle, self.patience, self.averaging
        )

        with borrowed_generator(device):
            learners = []
            for model in models:
                seed_generator(model.random_state, device)
                network = model.build().to(device)
                model.initialise(network, train, validation)
                learners.append(Learner(network, model.stop_epoch or model.epochs))
            validate = partial(self.validation_loss, examples=validation) if validation else None
            trainer.train(
                learners, partial(self.batches, train, rngs), self.loss, validate, schedule, monitor
            )
        for model, learner in zip(models, learners, strict=True):
            model.weights_ = {name: value.cpu().numpy() for name, value in learner.weights.items()}
            model.best_epoch_ = learner.epoch
            model.curves_ |= {"train_loss": learner.train_loss, "validation_loss": learner.validation_loss}

    def choices(self) -> dict[str, Any]:
        return {"stop_epoch": self.best_epoch_}

    def network(self) -> nn.Module:
        """The fitted network, ready to predict."""
        with borrowed_generator():
            network = self.build()
        network.load_state_dict({name: torch.tensor(value) for name, value in self.weights_.items()})
        return network.to(resolve_device(self.device), self.inference_dtype).eval()

    def infer(self, x: Any) -> np.ndarray:
        with TORCH_TURN, torch.no_grad():
            return self.outputs(self.network(), x).cpu().numpy().astype(np.float64)
