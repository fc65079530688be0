"""Running pure functions over shared data."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")


class Executor:
    """Runs jobs one after another in this process, with a set number of threads each."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or torch.get_num_threads()

    def map(
        self, function: Callable[[Shared, Job], Result], shared: Shared, jobs: Sequence[Job]
    ) -> Iterator[tuple[int, Result]]:
        """Yield each job's number and `function(shared, job)` as it finishes, in any order."""
        for number, job in enumerate(jobs):
            torch.set_num_threads(self.threads)
            with threadpool_limits(self.threads):
                result = function(shared, job)
            yield number, result
