"""The CPU time of the demo's study on two cores: alone, and beside two processes that keep both busy."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterable
from tempfile import TemporaryDirectory

from benchmarks.harness import Bench, Row, Unavailable, timed


def measure(bench: Bench) -> Iterable[Row]:
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("it needs Linux and two cores")
    (quiet_wall, quiet), (busy_wall, busy) = (timed(lambda others=others: _demo(others)) for others in (0, 2))
    yield Row(
        "the demo's study beside two busy processes",
        f"{busy:.0f} CPU-s in {busy_wall:.0f} s",
        f"on a quiet machine: {quiet:.0f} CPU-s in {quiet_wall:.0f} s",
        f"{busy / quiet:.2f} times",
        "at most 1.3",
        busy / quiet <= 1.3,
    )


def _demo(others: int) -> float:
    """The CPU time of the command and of all processes that it starts, with no limit on threads from outside."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2])), sys.executable]
    plain = {
        k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS") and k != "MLFLOW_TRACKING_URI"
    }
    spinning = [subprocess.Popen([*pinned, "-c", "while True: pass"]) for _ in range(others)]
    try:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with TemporaryDirectory() as folder:
            command = [*pinned, "-m", "fluxml", "run", "nee", "--device", "cpu"]
            subprocess.run(command, cwd=folder, env=plain, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    finally:
        for process in spinning:
            process.kill()
            process.wait()
