"""Where workers get their jobs: those that can use a GPU, and those that cannot."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from fluxml.models import registry
from fluxml.models.base import Model
from fluxml.pipeline.trial import Trial


class Taken(NamedTuple):
    number: int
    job: Any
    gpu: bool


class Supply(Protocol):
    """A job is taken only when it can start, so it may depend on those that have ended."""

    def left(self, gpu: bool) -> int:
        """The most jobs of this kind that may yet be taken."""

    def take(self, gpu: bool | None) -> Taken | None:
        """The next job of this kind, or with None of either kind."""


def uses_gpu(kind: type[Model], params: Mapping[str, Any]) -> bool:
    return hasattr(kind, "device") and params.get("device") != "cpu"


class Listed:
    """Jobs that are known beforehand. Several threads may take from it.

    A job that is not a trial counts as one that can use a GPU, because it may hold a network.
    """

    def __init__(self, jobs: Sequence[Any], shared: Any = None) -> None:
        self.jobs = jobs
        self.waiting = {True: deque[int](), False: deque[int]()}  # job numbers, by whether they can use a GPU
        for number in range(len(jobs)):
            job = jobs[number] if isinstance(jobs, list) else None  # another sequence may read its jobs late
            gpu = not isinstance(job, Trial) or uses_gpu(registry(shared.task)[job.model], job.params)
            self.waiting[gpu].append(number)

    def left(self, gpu: bool) -> int:
        return len(self.waiting[gpu])

    def take(self, gpu: bool | None) -> Taken | None:
        kinds = sorted(self.waiting, key=self._first) if gpu is None else [gpu]
        for kind in kinds:
            try:
                number = self.waiting[kind].popleft()
            except IndexError:
                continue
            return Taken(number, self.jobs[number], kind)
        return None

    def put_back(self, taken: Taken) -> None:
        self.waiting[taken.gpu].append(taken.number)

    def _first(self, gpu: bool) -> int:
        try:
            return self.waiting[gpu][0]
        except IndexError:
            return len(self.jobs)
