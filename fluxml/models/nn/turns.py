"""Threads take turns at torch, whose random generator and arithmetic settings belong to the whole process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

CPU = torch.device("cpu")

# Held by all that draws from torch's generator or multiplies matrices in single precision.
TORCH_TURN = threading.RLock()


@contextmanager
def borrowed_generator(device: torch.device = CPU) -> Iterator[None]:
    """Take the turn, and give back the generators of the CPU and of `device` as they were."""
    with TORCH_TURN, torch.random.fork_rng([device] if device.type == "cuda" else [], device_type="cuda"):
        yield


def seed_generator(seed: int, device: torch.device = CPU) -> None:
    """Seed only what has been borrowed. `torch.manual_seed` would also seed every other GPU of the caller."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(-1 if device.index is None else device.index):  # -1: the current one
            torch.cuda.manual_seed(seed)
