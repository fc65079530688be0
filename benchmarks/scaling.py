"""How a study's time and memory grow with ten times the rows, and ten times the stations."""

import multiprocessing
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from benchmarks.harness import Bench, Row, timed
from fluxml.data.simulated import river, tower
from fluxml.evaluation.core import evaluate
from fluxml.execution.executor import Executor
from fluxml.io.read import frame_to_table
from fluxml.studies.loading import load_study

LIMIT = 11


def fit_study(bench: Bench, name: str, times: int) -> None:
    """From a simulated frame to scores, for the published model and two baselines, with fixed epochs."""
    if name == "nee":
        raw, model, settings = (
            tower.simulate(days=365 * times),
            "tcn",
            {"inputs": ["LE", "H", "RH", "EA", "NETRAD"]},
        )
    else:
        rivers = [
            river.simulate(seed=i).assign(station=lambda rows, i=i: rows["station"] + str(i))
            for i in range(times)
        ]
        raw, model, settings = pd.concat(rivers, ignore_index=True), "b_cm_c3d", {"horizon": 3, "history": 12}
    params = {model: {"epochs": 3, "device": bench.device}, "boosting": {"trees": 10}}
    settings |= {
        "models": [model, "ridge", "boosting"],
        "params": params,
        "repeats": 1,
        "split.by_share": True,
    }
    _ = evaluate(load_study(name, settings), frame_to_table(raw), Executor(bench.threads)).scores


def cost(bench: Bench, name: str, times: int) -> tuple[float, float]:
    """Seconds, and the rise in peak memory (MB) above that of the imported libraries."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, _ = timed(lambda: fit_study(bench, name, times))
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def measure(bench: Bench) -> Iterator[Row]:
    for name, size, work in [
        ("nee", 3, "ten times the rows (3 to 30 tower years)"),
        ("river", 2, "ten times the stations (10 to 100)"),
    ]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
            small, large = (pool.submit(cost, bench, name, times).result() for times in (size, 10 * size))
        time, memory = large[0] / small[0], large[1] / small[1]
        yield Row(
            work,
            f"{large[0]:.0f} s, {large[1]:.0f} MB",
            f"itself: {small[0]:.1f} s, {small[1]:.0f} MB",
            f"{time:.1f} times the time, {memory:.1f} times the memory",
            f"at most {LIMIT} times",
            max(time, memory) <= LIMIT,
        )
