"""The executor on one machine: this process, and helper processes on its other cores."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from queue import SimpleQueue
from typing import Any

import loky

from fluxml.execution.executor import Executor, Job, Result, Shared
from fluxml.models.devices import resolve_device
from fluxml.models.threads import thread_limit

HEAD_START = 2.0  # seconds: a helper takes about as long to start, so shorter work gets none
MOST_HELPERS = 15  # each holds the libraries and a copy of the data

_shared: Any = None  # in a helper


class LocalExecutor(Executor):
    """`map` and `outcomes` run jobs side by side, unless they go to a GPU.

    A `stream` stays in this process: its jobs depend on those before, and so its result would on their timing.
    """

    def __init__(self, threads: int | None = None, device: str = "auto") -> None:
        super().__init__(threads, device)
        others = loky.cpu_count() // self.threads - 1 if resolve_device("auto").type == "cpu" else 0
        self._helpers: list[loky.ProcessPoolExecutor | None] = [None] * min(others, MOST_HELPERS)

    def outcomes(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result | Exception]]:
        waiting, over = deque(range(len(jobs))), threading.Event()
        ended: SimpleQueue[tuple[int, Any]] = SimpleQueue()

        def feed(index: int) -> None:
            if over.wait(0 if self._helpers[index] else HEAD_START) or len(waiting) <= index:
                return
            helper = self._helpers[index] = self._helpers[index] or _new_helper()
            with suppress(Exception):  # a helper that cannot start leaves the work to the others
                helper.submit(_hold, shared, function).result()
                while not over.is_set() and (number := _next(waiting)) is not None:
                    try:
                        ended.put(
                            (number, helper.submit(_run, function, jobs[number], self.threads).result())
                        )
                    except Exception as failure:
                        ended.put((number, failure))
                        if isinstance(failure, loky.BrokenProcessPool):
                            return

        for index in range(len(self._helpers)):
            threading.Thread(target=feed, args=[index], daemon=True).start()
        left = len(jobs)
        try:
            while left:
                if ended.empty() and (own := _next(waiting)) is not None:
                    ((_, result),) = super().outcomes(function, shared, [jobs[own]])
                    ended.put((own, result))
                number, result = ended.get()
                if isinstance(result, loky.BrokenProcessPool):  # the helper died, perhaps for want of memory
                    waiting.append(number)
                else:
                    left -= 1
                    yield number, result
        finally:
            over.set()
            if left:
                self.close()

    def close(self) -> None:
        for helper in filter(None, self._helpers):
            helper.shutdown(kill_workers=True)
        self._helpers = [None] * len(self._helpers)


def or_local(executor: Executor | None) -> AbstractContextManager[Executor]:
    """The caller's executor, or else one that lasts for the block."""
    return nullcontext(executor) if executor else closing(LocalExecutor())


def _next(waiting: deque[int]) -> int | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _new_helper() -> loky.ProcessPoolExecutor:
    one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    return loky.ProcessPoolExecutor(1, initializer=_follow, initargs=[os.getpid()], env=one_thread)


def _follow(driver: int) -> None:
    """End this helper with its driver, however that ends."""

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _hold(shared: Any, function: Callable[..., Any]) -> None:
    """`function` comes along so that its modules are imported before the helper takes a job."""
    global _shared
    _shared = shared


def _run(function: Callable[[Any, Any], Any], job: Any, threads: int) -> Any:
    with thread_limit(threads):
        return function(_shared, job)
