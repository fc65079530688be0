"""The executor on Ray: a pool of workers that outlive their jobs, and are replaced when they die."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import OutOfMemoryError, RayActorError

from fluxml.errors import InputError
from fluxml.execution.executor import Done, Executor, Place, Watch, Work
from fluxml.execution.placement import Node, Request
from fluxml.execution.worker import Report, Worker

ATTEMPTS = 3  # a job that has lost this many workers is taken to be the cause
NOTICE_SECONDS = 60
ABANDON_SECONDS = 300  # how long a cluster may be without room for any worker

log = logging.getLogger(__name__)


class WorkerLost(RuntimeError):
    """A job's workers keep dying, or there is no node left to start one on."""


@dataclass
class _Task:
    number: int
    job: Any
    attempts: int = 0
    started: float = 0


@dataclass(eq=False)
class _Slot:
    """`place` is None until the worker is ready. `call` is the one that is awaited, if any."""

    actor: Any
    call: ray.ObjectRef | None
    place: Place | None = None
    task: _Task | None = None


def _nodes() -> list[Node]:
    resources = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Node(each.get("CPU", 0), each.get("GPU", 0)) for each in resources]


class RayExecutor(Executor):
    """Runs jobs on the Ray that this process is connected to."""

    def __init__(self, request: Request) -> None:
        self.request = request.settled(_nodes())
        super().__init__(
            request.threads, "cpu" if request.device == "cpu" else "auto"
        )  # the driver needs no GPU
        self._needs_cuda = bool(self.request.gpus) and request.device != "cpu"
        self._worker: Any = ray.remote(num_cpus=self.threads, num_gpus=self.request.gpus or 0)(Worker)
        self._slots: list[_Slot] = []
        self._stored: tuple[Any, ray.ObjectRef] | None = None
        self._failed_starts = 0
        self._hire(1)
        while self._needs_cuda and not self._slots[0].place:  # refuse now, before any run exists
            self._greet(self._next_answer())
            self._hire(1)

    def stream(self, work: Work, shared: Any, jobs: Iterable[Any], most: int, watch: Watch) -> Iterator[Done]:
        if self._stored is None or self._stored[0] is not shared:
            self._stored = shared, ray.put(shared)
        fresh = (_Task(number, job) for number, job in enumerate(islice(jobs, most)))
        again: deque[_Task] = deque()
        left, exhausted = most, not most
        try:
            while True:
                self._hire(min(left, self.request.workers or 1))
                for slot in (slot for slot in self._slots if slot.call is None):
                    slot.task = again.popleft() if again else next(fresh, None)
                    if slot.task is None:
                        exhausted = True
                        break
                    slot.task.attempts += 1
                    slot.task.started = time.perf_counter()
                    slot.call = slot.actor.start.remote(
                        work, [self._stored[1]], slot.task.job, slot.task.number
                    )
                if (exhausted or not left) and not again and not any(slot.task for slot in self._slots):
                    return
                slot = self._next_answer()
                if slot.task is None:
                    self._greet(slot)
                elif done := self._follow(slot, watch, again):
                    left -= 1
                    yield done
        finally:
            for slot in [slot for slot in self._slots if slot.task]:
                self._dismiss(slot)

    def _hire(self, count: int) -> None:
        while len(self._slots) < count:
            actor = self._worker.remote(self.threads, self.request.gpus, self.request.device)
            self._slots.append(_Slot(actor, actor.ready.remote()))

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
            without_room = 0 if self.request.room(_nodes()) else without_room + NOTICE_SECONDS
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
        if self._needs_cuda and place.device != "cuda":
            raise InputError(
                f"Each trial gets {self.request.gpus:g} GPU(s), but the worker that holds {place.gpu} on "
                f"{place.node} finds 0 CUDA devices. Install a CUDA build of torch there, or give --device cpu."
            )
        slot.place, slot.call, self._failed_starts = place, None, 0

    def _follow(self, slot: _Slot, watch: Watch, again: deque[_Task]) -> Done | None:
        """Act on the latest event of a job, and return its end if that has come."""
        task, place = slot.task, slot.place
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
            slot.call = slot.actor.answer.remote(watch(task.number, *event))
            return None
        slot.call = slot.task = None
        return cloudpickle.loads(event)


def _free() -> str:
    available = ray.available_resources()
    return f"{available.get('CPU', 0):g} CPUs and {available.get('GPU', 0):g} GPUs"
