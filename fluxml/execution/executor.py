"""Running pure functions over shared data."""

import platform
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, final

from fluxml.errors import StorageError
from fluxml.execution.device import choose_device, device_recovers, own_device
from fluxml.execution.supply import Listed, Supply, Taken
from fluxml.models.base import Monitor
from fluxml.models.threads import thread_limit
from fluxml.system.cpu_only import cpu_only

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")

Work = Callable[[Any, Any, Monitor], Any]
# Told a job's number and what its monitor was told. It answers whether the job should go on.
Watch = Callable[[int, float, float], bool]


class Stopped(Exception):
    """Raised inside a job whose watcher has seen enough."""


class WorkerLost(StorageError):
    """Workers or their devices keep dying, or there is no node left to start one on."""


@dataclass(frozen=True)
class Place:
    """`gpu` is the share of a GPU that Ray has set aside, in words, or ""."""

    node: str
    device: str
    gpu: str = ""


@dataclass(frozen=True)
class Done:
    """A job's end: its `result`, or else the `failure` that it raised. `broken`: no later job can use its GPU."""

    number: int
    place: Place
    seconds: float
    result: Any = None
    failure: Exception | None = None
    broken: bool = False


class Executor:
    """Runs jobs one after another in this process, with a set number of threads each.

    An executor that runs them elsewhere overrides `stream`, from which `map` and `outcomes` are derived.
    """

    def __init__(self, threads: int | None = None, device: str = "auto") -> None:
        self.threads = threads or 1
        self.device = device
        choose_device(device)

    def stream(self, work: Work, shared: Any, supply: Supply, watch: Watch | None = None) -> Generator[Done]:
        """Yield the end of each `work(shared, job, monitor)`, in any order. Closing it ends the jobs that run."""
        place = self._own_place()
        while taken := supply.take(None):
            yield self._run_here(work, shared, taken, place, watch)

    @final
    def outcomes(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result | Exception]]:
        """Yield each job's number and `function(shared, job)`, or the error that it raised, in any order.

        A job is read from `jobs` only when it can start.
        """
        with closing(self.stream(partial(_unwatched, function), shared, Listed(jobs, shared))) as ends:
            for done in ends:
                yield done.number, done.result if done.failure is None else done.failure

    @final
    def map(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        """As `outcomes`, but the first error is raised."""
        with closing(self.outcomes(function, shared, jobs)) as outcomes:
            for number, result in outcomes:
                if isinstance(result, Exception):
                    raise result
                yield number, result

    def close(self) -> None:
        """End the processes that this executor has started."""

    def on_device(self) -> AbstractContextManager[None]:
        """A block in which this thread keeps off the GPU, if the executor's device is `cpu`."""
        return cpu_only() if self.device == "cpu" else nullcontext()

    def _own_place(self) -> Place:
        with self.on_device():
            return Place(platform.node(), own_device())

    def _run_here(self, work: Work, shared: Any, taken: Taken, place: Place, watch: Watch | None) -> Done:
        with self.on_device():
            done = attempt(work, shared, taken.job, taken.number, place, self.threads, watch)
        if done.broken:
            raise WorkerLost(
                f"The GPU has failed in this process: {done.failure}. The same command resumes the work; "
                "with --workers, a process whose GPU fails is replaced."
            )
        return done


def attempt(
    work: Work, shared: Any, job: Any, number: int, place: Place, threads: int, watch: Watch | None
) -> Done:
    """Run one job here, and catch what it raises."""

    def monitor(share: float, loss: float) -> None:
        if watch and not watch(number, share, loss):
            raise Stopped

    started = time.perf_counter()
    try:
        with thread_limit(threads):
            result = work(shared, job, monitor)
    except Exception as failure:
        traceback.clear_frames(failure.__traceback__)  # their variables may be what has filled the memory
        seconds = time.perf_counter() - started
        return Done(number, place, seconds, failure=failure, broken=not device_recovers())
    return Done(number, place, time.perf_counter() - started, result)


def _unwatched(function: Callable[[Any, Any], Any], shared: Any, job: Any, monitor: Monitor) -> Any:
    return function(shared, job)
