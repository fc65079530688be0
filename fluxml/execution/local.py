"""The executor on one machine: this process, and helper processes on its other cores."""

import os
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from queue import SimpleQueue
from typing import Any

import loky

from fluxml.execution.device import own_device
from fluxml.execution.executor import Executor, Job, Result, Shared
from fluxml.execution.supply import Listed, Taken
from fluxml.models.threads import thread_limit
from fluxml.system.process import DEVICE_VARIABLE, thread_variables, tune_process

HEAD_START = 2.0  # seconds: a helper takes about as long to start, so shorter work gets none
MOST_HELPERS = 15  # each holds the libraries and a copy of the data

_shared: Any = None  # in a helper


class LocalExecutor(Executor):
    """`map` and `outcomes` run jobs side by side. A GPU is this process's alone, and the helpers take the other jobs.

    A `stream` stays in this process: its jobs depend on those before, and so its result would on their timing.
    """

    def __init__(self, threads: int | None = None, device: str = "auto") -> None:
        super().__init__(threads, device)
        others = loky.cpu_count() // self.threads - 1
        self._helpers: list[loky.ProcessPoolExecutor | None] = [None] * min(others, MOST_HELPERS)

    def outcomes(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> Generator[tuple[int, Result | Exception]]:
        supply, over = Listed(jobs, shared), threading.Event()
        has_gpu = own_device() != "cpu"
        own_kind, helpers_kind = (True, False) if has_gpu else (None, None)
        ended: SimpleQueue[tuple[Taken, Any]] = SimpleQueue()

        def feed(index: int) -> None:
            if over.wait(0 if self._helpers[index] else HEAD_START):
                return
            if supply.left(False) + (0 if has_gpu else supply.left(True)) <= index:
                return
            helper = self._helpers[index] = self._helpers[index] or _new_helper()
            with suppress(Exception):  # a helper that cannot start leaves the work to the others
                helper.submit(_hold, shared, function).result()
                while not over.is_set() and (taken := supply.take(helpers_kind)):
                    try:
                        ended.put((taken, helper.submit(_run, function, taken.job, self.threads).result()))
                    except Exception as failure:
                        ended.put((taken, failure))
                        if isinstance(failure, loky.BrokenProcessPool):
                            return

        for index in range(len(self._helpers)):
            threading.Thread(target=feed, args=[index], daemon=True).start()
        left = len(jobs)
        try:
            while left:
                if ended.empty() and (own := supply.take(own_kind) or supply.take(None)):
                    ((_, result),) = super().outcomes(function, shared, [own.job])
                    ended.put((own, result))
                taken, result = ended.get()
                if isinstance(result, loky.BrokenProcessPool):  # the helper died, perhaps for want of memory
                    supply.put_back(taken)
                else:
                    left -= 1
                    yield taken.number, result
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


def _new_helper() -> loky.ProcessPoolExecutor:
    environment = thread_variables(1) | {"CUDA_VISIBLE_DEVICES": "", DEVICE_VARIABLE: "cpu"}
    # loky would replace a process that has grown by 300 MB, and the new one would lack the shared data.
    environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"
    return loky.ProcessPoolExecutor(
        1,
        initializer=_follow,
        initargs=[os.getpid()],
        env=environment,
    )


def _follow(driver: int) -> None:
    """End this helper with its driver, however that ends."""
    import torch  # noqa: F401 (before any job sets its threads)

    tune_process()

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
