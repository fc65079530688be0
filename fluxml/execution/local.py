"""The executor on one machine: this process, and helper processes on its other cores."""

import os
import platform
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import loky

from fluxml.execution.executor import Done, Executor, Place, Watch, Work
from fluxml.execution.supply import Listed, Supply, Taken
from fluxml.models.threads import thread_limit
from fluxml.system.process import DEVICE_VARIABLE, thread_variables, tune_process

HEAD_START = 2.0  # seconds: a helper takes about as long to start, so shorter work gets none
MOST_HELPERS = 15  # each holds the libraries and a copy of the data

_shared: Any = None  # in a helper


@dataclass(frozen=True)
class _Round:
    """One stream's jobs, as this process and the threads that feed its helpers share them.

    `events` gets each job's end, a job that a dead helper has left undone, or an error in reading a job.
    """

    work: Work
    shared: Any
    supply: Listed
    has_gpu: bool
    events: SimpleQueue[Done | Taken | Exception] = field(default_factory=SimpleQueue)
    over: threading.Event = field(default_factory=threading.Event)

    def take_for_driver(self) -> Taken | None:
        return (self.supply.take(True) if self.has_gpu else None) or self.supply.take(None)

    def take_for_helper(self) -> Taken | None:
        return None if self.over.is_set() else self.supply.take(False if self.has_gpu else None)

    def left_for_helpers(self) -> int:
        return self.supply.left(False) + (0 if self.has_gpu else self.supply.left(True))


class LocalExecutor(Executor):
    """Runs jobs side by side. A GPU is this process's alone, and the helpers take the other jobs.

    Jobs that are watched, or that are chosen from the results so far, run one after another in this
    process. Side by side, their results would depend on which of them ended first.
    """

    def __init__(self, threads: int | None = None, device: str = "auto") -> None:
        super().__init__(threads, device)
        others = loky.cpu_count() // self.threads - 1
        self._helpers: list[loky.ProcessPoolExecutor | None] = [None] * min(others, MOST_HELPERS)

    def stream(self, work: Work, shared: Any, supply: Supply, watch: Watch | None = None) -> Generator[Done]:
        if watch or not isinstance(supply, Listed):
            yield from super().stream(work, shared, supply, watch)
            return
        place = self._own_place()
        jobs = _Round(work, shared, supply, has_gpu=place.device != "cpu")
        left = supply.left(True) + supply.left(False)
        for index in range(len(self._helpers)):
            threading.Thread(target=self._feed, args=[index, jobs], daemon=True).start()
        try:
            while left:
                if jobs.events.empty() and (own := jobs.take_for_driver()):
                    jobs.events.put(self._run_here(work, shared, own, place, None))
                event = jobs.events.get()
                if isinstance(event, Exception):
                    raise event
                if isinstance(event, Taken):
                    supply.put_back(event)
                else:
                    left -= 1
                    yield event
        finally:
            jobs.over.set()
            if left:
                self.close()

    def close(self) -> None:
        for helper in filter(None, self._helpers):
            helper.shutdown(kill_workers=True)
        self._helpers = [None] * len(self._helpers)

    def _feed(self, index: int, jobs: _Round) -> None:
        """Keep one helper busy, and start it if there is enough work."""
        if jobs.over.wait(0 if self._helpers[index] else HEAD_START) or jobs.left_for_helpers() <= index:
            return
        helper = self._helpers[index] = self._helpers[index] or _new_helper()
        try:
            helper.submit(_hold, jobs.shared, jobs.work).result()
        except Exception:
            return  # a helper that cannot start leaves the work to the others
        try:
            while taken := jobs.take_for_helper():
                done = self._run_in(helper, jobs.work, taken)
                if isinstance(done.failure, loky.BrokenProcessPool):  # it died, perhaps for want of memory
                    jobs.events.put(taken)
                    return
                jobs.events.put(done)
        except Exception as failure:
            jobs.events.put(failure)

    def _run_in(self, helper: loky.ProcessPoolExecutor, work: Work, taken: Taken) -> Done:
        place = Place(platform.node(), "cpu")
        started = time.perf_counter()
        try:
            result = helper.submit(_run, work, taken.job, self.threads).result()
        except Exception as failure:
            return Done(taken.number, place, time.perf_counter() - started, failure=failure)
        return Done(taken.number, place, time.perf_counter() - started, result)


@contextmanager
def or_local(executor: Executor | None) -> Iterator[Executor]:
    """The caller's executor, or else one that lasts for the block. Its device holds for the block too."""
    with nullcontext(executor) if executor else closing(LocalExecutor()) as chosen, chosen.on_device():
        yield chosen


def _new_helper() -> loky.ProcessPoolExecutor:
    environment = thread_variables(1) | {"CUDA_VISIBLE_DEVICES": "", DEVICE_VARIABLE: "cpu"}
    # loky would replace a process that has grown by 300 MB, and the new one would lack the shared data.
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"
    return loky.ProcessPoolExecutor(1, initializer=_follow, initargs=[os.getpid()], env=environment)


def _follow(driver: int) -> None:
    """End this helper with its driver, however that ends."""
    import torch  # noqa: F401 (before any job sets its threads)

    tune_process()

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _hold(shared: Any, work: Work) -> None:
    """`work` comes along so that its modules are imported before the helper takes a job."""
    global _shared
    _shared = shared


def _run(work: Work, job: Any, threads: int) -> Any:
    with thread_limit(threads):
        return work(_shared, job, lambda share, loss: None)
