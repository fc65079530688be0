"""The long-lived process that runs jobs on a Ray node."""

import os
import platform
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, NamedTuple

import ray
import torch
from ray import cloudpickle

from fluxml.execution.executor import Done, Place, Work, attempt
from fluxml.models.devices import has_gpu
from fluxml.system.process import thread_variables


class Report(NamedTuple):
    share: float
    loss: float


class Worker:
    """Each call returns the job's next event: a `Report`, at which the job waits, or its pickled `Done`.

    Pickling gives the driver arrays of its own. Those in Ray's store are read-only, and vanish when Ray ends.
    """

    def __init__(self, threads: int, gpus: float, device: str) -> None:
        os.environ.update(thread_variables(threads))
        if device == "cpu" or not gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        cuda = has_gpu()
        if cuda and gpus < 1:
            torch.cuda.set_per_process_memory_fraction(float(gpus))  # Ray itself enforces no share
        context = ray.get_runtime_context()
        given = ",".join(context.get_accelerator_ids().get("GPU", [])) if gpus else ""
        self.place = Place(
            f"{platform.node()}/{context.get_node_id()[:8]}",
            "cuda" if cuda else "cpu",
            f"{gpus:g} of GPU {given}" if gpus else "",
        )
        self.threads = threads
        self.thread = ThreadPoolExecutor(1)
        self.events: SimpleQueue[Report | bytes | BaseException] = SimpleQueue()
        self.answers: SimpleQueue[bool] = SimpleQueue()
        self.stored: ray.ObjectRef | None = None
        self.shared: Any = None

    def ready(self) -> Place:
        return self.place

    def start(self, work: Work, stored: list[ray.ObjectRef], job: Any, number: int) -> Report | bytes:
        """`stored` is a list so that Ray leaves the fetching to this method, which does it once."""
        if stored[0] != self.stored:
            self.stored = stored[0]
            self.shared = ray.get(stored[0])
        running = self.thread.submit(self._run, work, job, number)
        running.add_done_callback(lambda ended: self.events.put(ended.exception() or ended.result()))
        return self._next_event()

    def answer(self, go_on: bool) -> Report | bytes:
        self.answers.put(go_on)
        return self._next_event()

    def _next_event(self) -> Report | bytes:
        event = self.events.get()
        if isinstance(event, BaseException):
            raise event
        return event

    def _watch(self, number: int, share: float, loss: float) -> bool:
        self.events.put(Report(share, loss))
        return self.answers.get()

    def _run(self, work: Work, job: Any, number: int) -> bytes:
        done = attempt(work, self.shared, job, number, self.place, self.threads, self._watch)
        return cloudpickle.dumps(_portable(done, done.failure) if done.failure else done)


def _portable(done: Done, failure: Exception) -> Done:
    """A pickle drops the traceback, and not every exception can be read back from one."""
    trace = f"On {done.place.node}:\n{''.join(traceback.format_exception(failure))}"
    try:
        failure = cloudpickle.loads(cloudpickle.dumps(failure))
    except Exception:
        failure = RuntimeError(f"{type(failure).__name__}: {failure}")
    failure.add_note(trace)
    return replace(done, failure=failure)
