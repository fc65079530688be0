"""The commands and their Python calls, beside the release 0.2.0."""

import os
from collections.abc import Iterator

from benchmarks._release import Side, beside, both_sides, in_turns
from benchmarks.harness import Bench, Row

UNTRACKED = """
import sys, time, fluxml
run = fluxml.run
started = time.perf_counter()
run("nee", sys.argv[1], models=["ridge"], track=False)
print(time.perf_counter() - started)
"""


def ridge_work(sides: list[Side], size: str, share: float, repeats: int) -> Iterator[Row]:
    """The best of some runs, so with a store that exists."""
    file = f"{size}.csv"
    run = ["run", "nee", "--data", file, "--models", "ridge", "--out", size]
    runs = in_turns(lambda side: side.fluxml(*run).cpu, sides, repeats)
    yield beside(f"fluxml run of a ridge, {size} file", *runs, share, "CPU-s")
    project = ["--env-manager", "local", "-e", "ridge", "-P", f"data={file}"]
    runs = in_turns(
        lambda side: side.python("-m", "mlflow", "run", side.code / "projects/nee", *project).cpu, sides, 2
    )
    yield beside("the same by mlflow run", *runs, unit="CPU-s")
    seconds, limit = float(sides[0].python("-c", UNTRACKED, file).printed), 1 if size == "small" else 5
    work = "the same by fluxml.run with track=False, after imports"
    yield Row(work, f"{seconds:.2f} s", "", "", f"under {limit} s", seconds < limit)
    runs = in_turns(
        lambda side: side.fluxml("predict", side.summary(size)["model_uri"], file, "--out", "p.csv").wall,
        sides,
        3,
    )
    yield beside(f"fluxml predict from the registry, {size} file", *runs, share)


def default_work(sides: list[Side], bench: Bench) -> Iterator[Row]:
    tower = bench.real_file("flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz")
    year = ["gapfill", tower, "--start", 2017, "--end", 2017, "--workers", 0, "--threads", 1]
    yield beside(
        "fluxml gapfill of a year, one thread", *(side.fluxml(*year).cpu for side in sides), 1 / 3, "CPU-s"
    )
    walls = [side.fluxml("run", "nee", "--data", tower, "--out", "nee").wall for side in sides]
    new, old = (side.r2("nee") for side in sides)
    work = f"the default NEE study on US-Tw3, {os.cpu_count()} cores"
    yield beside(
        work, *walls, 1 / 2, accuracy=f"R² {new:.3f} and {old:.3f}", holds=round(new, 3) >= round(old, 3)
    )


def measure(bench: Bench) -> Iterator[Row]:
    with both_sides(bench) as sides:
        yield from ridge_work(sides, "small", 1 / 2, 3)
        yield from ridge_work(sides, "large", 1, 2)
        yield from default_work(sides, bench)
