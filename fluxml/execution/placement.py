"""How many workers a cluster holds, and what each of them gets."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fluxml.errors import InputError, suggest

DEVICES = ["auto", "cpu", "cuda"]
GRAIN = 10_000  # Ray counts resources in these parts of one
FIRST_SHARE = 0.25  # of a GPU
GROWTH = "FLUXML_AUTOSCALE"


class Node(NamedTuple):
    cpus: float
    gpus: float


def promised_nodes() -> list[Node]:
    """The worker nodes that an autoscaler may start. Ray does not tell its drivers, so the user does."""
    nodes = []
    for group in filter(None, os.environ.get(GROWTH, "").replace(" ", "").split(",")):
        if not (found := re.fullmatch(r"(\d{1,4})x(\d+)cpu(?:\+(\d+)gpu)?", group)):
            raise InputError(
                f"{GROWTH} cannot hold '{group}'. Write the node groups as in 4x8cpu+1gpu,10x16cpu."
            )
        count, cpus, gpus = found.groups(default="0")
        nodes += [Node(int(cpus), int(gpus))] * int(count)
    return nodes


@dataclass(frozen=True)
class Request:
    """What the user asked for. None leaves the choice to `settled`.

    `spare` workers have no GPU, and fill the CPUs that the others leave.
    """

    workers: int | None
    gpus: float | None
    device: str
    threads: int
    spare: int = 0

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise InputError(f"There is no device called '{self.device}'. {suggest(self.device, DEVICES)}")
        if self.threads < 1 or (self.workers or 0) < 0:
            raise InputError("--workers and --threads cannot be negative.")
        if self.gpus and not (0.01 <= self.gpus <= 1 or (self.gpus > 1 and self.gpus % 1 == 0)):
            raise InputError(
                f"--gpus-per-trial cannot be {self.gpus:g}. Give a whole number, or a share from 0.01 to 1."
            )
        if self.device == "cuda" and self.gpus == 0:
            raise InputError("--device cuda needs a GPU, but --gpus-per-trial is 0. Leave one of them out.")

    def room(self, nodes: Sequence[Node]) -> int:
        """How many workers fit. A worker spans no two nodes, and a share no two GPUs."""
        total = 0
        for node in nodes:
            fitting = int(node.cpus // self.threads)
            if self.gpus and self.gpus < 1:
                fitting = min(fitting, int(node.gpus) * (GRAIN // round(self.gpus * GRAIN)))
            elif self.gpus:
                fitting = min(fitting, int(node.gpus // self.gpus))
            total += fitting
        return total

    def settled(self, nodes: Sequence[Node]) -> "Request":
        """The request with its gaps filled, if these nodes can meet it."""
        request = replace(self, gpus=self._default_gpus(nodes)) if self.gpus is None else self
        room = request.room(nodes)
        if room < (self.workers or 1):
            raise InputError(
                f"{self.workers or 1} worker(s) with {self.threads} CPU(s) and {request.gpus:g} GPU(s) each "
                f"were asked for, but {room} fit: the {len(nodes)} node(s) have "
                f"{', '.join(f'{node.cpus:g}' for node in nodes)} CPU(s) and "
                f"{', '.join(f'{node.gpus:g}' for node in nodes)} GPU(s). "
                f"Lower --workers, --threads or --gpus-per-trial, add nodes, or name an autoscaler's in {GROWTH}."
            )
        spare = 0 if self.workers else replace(self, gpus=0).room(nodes) - room
        return replace(request, workers=self.workers or room, spare=spare)

    def _default_gpus(self, nodes: Sequence[Node]) -> float:
        """The largest share that makes room for all the workers, if their number is given."""
        gpus = sum(node.gpus for node in nodes)
        if self.device == "cpu" or not gpus:
            # A demand for CUDA that cannot be met is then refused.
            return 1.0 if self.device == "cuda" else 0.0
        if not self.workers:
            return FIRST_SHARE
        for workers_per_gpu in range(1, 101):
            share = math.floor(GRAIN / workers_per_gpu) / GRAIN
            if replace(self, gpus=share).room(nodes) >= self.workers:
                return share
        return 1.0
