"""The executor on Ray: a pool of workers that outlive their jobs, and are replaced when they die."""

import logging
import time
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import ray
import torch
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayActorError

from fluxml.errors import InputError
from fluxml.execution.executor import Done, Executor, Place, Watch, Work, WorkerLost
from fluxml.execution.placement import GROWTH, Node, Request, promised_nodes
from fluxml.execution.ray_internals import is_head
from fluxml.execution.supply import Supply
from fluxml.execution.worker import Report, Worker

ATTEMPTS = 3  # a job that has lost this many workers is taken to be the cause
NOTICE_SECONDS = 60
ABANDON_SECONDS = 300  # how long a cluster may be without room for any worker

log = logging.getLogger(__name__)
_REMOTE: Any = ray.remote(Worker)


@dataclass(eq=False)
class _Task:
    number: int
    job: Any
    gpu: bool
    attempts: int = 0
    started: float = 0


@dataclass(eq=False)
class _Slot:
    """`place` is None until the worker is ready. `call` is the one that is awaited, if any."""

    actor: Any
    call: ray.ObjectRef | None
    gpus: float
    spare: bool
    place: Place | None = None
    task: _Task | None = None


def _nodes(promised: list[Node]) -> list[Node]:
    """The nodes to plan for: the living ones, or the head and the `promised` ones if there are any.

    Workers that wait for a promised node are what makes the autoscaler start it.
    """
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if promised:
        resources = [each for each in resources if is_head(each)]
    return [*(Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources), *promised]


class RayExecutor(Executor):
    """Runs jobs on the Ray that this process is connected to. Workers are started only as there are jobs for them."""

    def __init__(self, request: Request, joined: bool) -> None:
        self._asked = request
        self._promised = promised_nodes() if joined else []
        self.request = request.settled(_nodes(self._promised))
        # The driver needs no GPU.
        super().__init__(request.threads, "cpu" if request.device == "cpu" else "auto")
        self._needs_cuda = bool(self.request.gpus) and request.device != "cpu"
        left_open = request.device == "auto" and request.gpus is None
        if joined and left_open and not (self.request.gpus or self._promised):
            log.warning(
                "The cluster has no GPU, so networks train on CPUs. If it can start one, set %s.", GROWTH
            )
        self._slots: list[_Slot] = []
        self._shared: Any = None
        self._stored: ray.ObjectRef | None = None  # the same, in Ray's object store
        self._failed_starts = 0
        self._hire(1, spare=False)
        while self._needs_cuda and not self._slots[0].place:  # refuse now, before any run exists
            self._greet(self._next_answer())
            self._hire(1, spare=False)

    def stream(self, work: Work, shared: Any, supply: Supply, watch: Watch | None = None) -> Generator[Done]:
        if self._stored is None or self._shared is not shared:
            self._stored = ray.put(shared)
            self._shared = shared
        again: deque[_Task] = deque()
        try:
            while True:
                self._staff(supply, again)
                idle = [slot for slot in self._slots if slot.call is None]
                for slot in sorted(idle, key=lambda slot: not slot.spare):
                    slot.task = task = self._task_for(slot, supply, again)
                    if task:
                        task.attempts += 1
                        task.started = time.perf_counter()
                        slot.call = slot.actor.start.remote(work, [self._stored], task.job, task.number)
                running = any(slot.task for slot in self._slots)
                if not (running or again or supply.left(True) or supply.left(False)):
                    return
                if not any(slot.call for slot in self._slots):
                    continue  # the last job taken has changed what is left
                slot = self._next_answer()
                if slot.task is None:
                    self._greet(slot)
                elif done := self._follow(slot, watch, again):
                    yield done
        finally:
            for slot in [slot for slot in self._slots if slot.task]:
                self._dismiss(slot)

    def _task_for(self, slot: _Slot, supply: Supply, again: deque[_Task]) -> _Task | None:
        """If there are spare workers, a worker with a GPU takes a CPU job only when no GPU job is left."""
        kinds: list[bool | None] = [None]
        if slot.spare:
            kinds = [False]
        elif self.request.spare:
            kinds = [True, False]
        for kind in kinds:
            for task in again:
                if kind in (None, task.gpu):
                    again.remove(task)
                    return task
            if taken := supply.take(kind):
                return _Task(*taken)
        return None

    def _staff(self, supply: Supply, again: deque[_Task]) -> None:
        """Replace idle workers whose share of a GPU is out of date, and hire as many as there are jobs for."""
        for slot in list(self._slots):
            if not (slot.task or slot.spare) and slot.gpus != self.request.gpus:
                self._dismiss(slot)
        begun = [*again, *(slot.task for slot in self._slots if slot.task)]
        gpu_jobs = supply.left(True) + sum(task.gpu for task in begun)
        cpu_jobs = supply.left(False) + sum(not task.gpu for task in begun)
        spare = min(cpu_jobs, self.request.spare)
        self._hire(min(gpu_jobs + cpu_jobs - spare, self.request.workers or 1), spare=False)
        self._hire(spare, spare=True)

    def _hire(self, count: int, spare: bool) -> None:
        gpus = 0 if spare else self.request.gpus or 0
        for _ in range(count - sum(slot.spare == spare for slot in self._slots)):
            actor = _REMOTE.options(num_cpus=self.threads, num_gpus=gpus).remote(
                self.threads, gpus, self.request.device
            )
            self._slots.append(_Slot(actor, actor.ready.remote(), gpus, spare))

    def _dismiss(self, slot: _Slot) -> None:
        self._slots.remove(slot)
        if ray.is_initialized():  # an abandoned stream may be closed late
            ray.kill(slot.actor)

    def _next_answer(self) -> _Slot:
        """Wait for a worker. The one that answered goes to the back, so that none is starved."""
        calls = {slot.call: slot for slot in self._slots if slot.call}
        without_room = 0
        while not (answered := ray.wait(list(calls), timeout=NOTICE_SECONDS)[0]):
            if any(slot.task for slot in self._slots):
                continue
            for idle in [slot for slot in self._slots if slot.spare and not slot.call]:
                self._dismiss(idle)  # it may hold the CPU that a GPU's worker waits for
            without_room = 0 if self.request.room(_nodes(self._promised)) else without_room + NOTICE_SECONDS
            if without_room >= ABANDON_SECONDS:
                raise WorkerLost("The nodes that could hold a worker have left the cluster.")
            log.warning("Waiting for a worker. The cluster has free: %s", _free())
        slot = calls[answered[0]]
        self._slots.remove(slot)
        self._slots.append(slot)
        return slot

    def _greet(self, slot: _Slot) -> None:
        try:
            place: Place = ray.get(slot.call)  # type: ignore[arg-type]
        except (RayActorError, OutOfMemoryError) as failure:
            self._dismiss(slot)
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS * (len(self._slots) + 1):
                raise WorkerLost("Workers cannot start. Has every node fluxml's dependencies?") from failure
            return
        if self._needs_cuda and not slot.spare and place.device != "cuda":
            raise InputError(
                f"Each trial gets {self.request.gpus:g} GPU(s), but the worker that holds {place.gpu} on "
                f"{place.node} finds 0 CUDA devices. Install a CUDA build of torch there, or give --device cpu."
            )
        slot.place = place
        slot.call = None
        self._failed_starts = 0

    def _follow(self, slot: _Slot, watch: Watch | None, again: deque[_Task]) -> Done | None:
        """Act on the latest event of a job, and return its end if that has come."""
        task = slot.task
        place = slot.place
        assert task and place and slot.call
        try:
            event = ray.get(slot.call)
        except (RayActorError, OutOfMemoryError) as death:
            self._dismiss(slot)
            failure: Exception = WorkerLost(f"{task.attempts} workers died while they ran this trial")
            if isinstance(death, OutOfMemoryError):
                failure = MemoryError(f"Ray ended the trial because {place.node} ran out of memory")
            elif task.attempts < ATTEMPTS:
                log.warning("A worker on %s died. Its trial starts again.", place.node)
                again.append(task)
                return None
            return Done(task.number, place, time.perf_counter() - task.started, failure=failure)
        if isinstance(event, Report):
            slot.call = slot.actor.answer.remote(watch is None or watch(task.number, *event))
            return None
        slot.call = slot.task = None
        done: Done = cloudpickle.loads(event)
        if done.broken:
            self._dismiss(slot)
            log.warning("The GPU of a worker on %s has failed. The worker is replaced.", place.node)
        if (done.broken and task.attempts < ATTEMPTS) or self._gets_more_memory(slot, done):
            again.append(task)
            return None
        return done

    def _gets_more_memory(self, slot: _Slot, done: Done) -> bool:
        """A share of a GPU that the user has left open is doubled when a trial does not fit in it."""
        left_open = self._asked.gpus is None and self._asked.workers is None
        if not (left_open and 0 < slot.gpus < 1 and isinstance(done.failure, torch.OutOfMemoryError)):
            return False
        if slot.gpus == self.request.gpus:
            self.request = replace(self._asked, gpus=2 * slot.gpus).settled(_nodes(self._promised))
            log.warning("A trial did not fit in its share of a GPU. Each now gets %g.", self.request.gpus)
        return True


def _free() -> str:
    available = ray.available_resources()
    return f"{available.get('CPU', 0):g} CPUs and {available.get('GPU', 0):g} GPUs"
