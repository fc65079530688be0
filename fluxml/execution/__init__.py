"""Where trials run: on this machine's cores, on a private Ray, or on a Ray cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from fluxml.execution.executor import Executor
from fluxml.execution.local import LocalExecutor
from fluxml.execution.placement import Request
from fluxml.system.sharing import temporary_environment


@contextmanager
def open_executor(
    workers: int | None = None,
    address: str | None = None,
    gpus_per_trial: float | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Iterator[Executor]:
    """`address` joins a cluster, and `workers` or `gpus_per_trial` alone start a private Ray.

    With none of them, a study's jobs share this machine's cores, and `workers=0` keeps them in this
    process. `threads` is the number that each job gets: one by default.
    """
    request = Request(workers, gpus_per_trial, device, threads or 1)
    if not (address or workers or gpus_per_trial):
        kind = LocalExecutor if workers is None else Executor
        with (
            closing(kind(threads, "cpu" if gpus_per_trial == 0 else device)) as executor,
            executor.on_device(),
        ):
            yield executor
        return

    with temporary_environment({}):  # Ray sets a variable when it is imported
        from fluxml.execution.connection import joined_ray, private_ray
        from fluxml.execution.pool import RayExecutor

    with joined_ray(address) if address else private_ray(request):
        executor = RayExecutor(request, joined=bool(address))
        with executor.on_device():
            yield executor
