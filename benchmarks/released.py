"""Each way in, beside the release 0.2.0, which is taken from the repository's history."""

import io
import json
import os
import resource
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks.harness import ROOT, Bench, Row, Unavailable, timed

RELEASE = "9471269"
SMALL_DAYS = 60
RIDGE = ["run", "nee", "--data", "small.csv", "--models", "ridge", "--out", "ridge"]
SERVED_ROW = """
import json, timeit, mlflow, pandas as pd
model = mlflow.pyfunc.load_model(json.load(open("ridge/summary.json"))["model_uri"])
row = pd.read_csv("small.csv").iloc[[1000]]
print(min(timeit.repeat(lambda: model.predict(row), number=20, repeat=5)) / 20)
"""
UNTRACKED = """
import time, fluxml
run = fluxml.run
started = time.perf_counter()
run("nee", "small.csv", models=["ridge"], track=False)
print(time.perf_counter() - started)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    printed: str


class Side(NamedTuple):
    code: Path
    folder: Path

    def python(self, *words: object) -> Cost:
        """With each version's own choice of threads."""
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("OMP_", "MLFLOW_"))
        }
        environment = inherited | {"PYTHONPATH": str(self.code), "MLFLOW_DISABLE_TELEMETRY": "true"}
        command, before = [sys.executable, *map(str, words)], _cpu()
        wall, done = timed(
            lambda: subprocess.run(command, cwd=self.folder, env=environment, check=True, capture_output=True)
        )
        return Cost(wall, _cpu() - before, done.stdout.decode())

    def fluxml(self, *words: object, repeats: int = 1) -> Cost:
        return min(self.python("-m", "fluxml", *words) for _ in range(repeats))

    def summary(self, out: str) -> dict:
        return json.loads((self.folder / out / "summary.json").read_bytes())

    def r2(self, out: str) -> float:
        scores = pd.read_csv(self.folder / out / "scores.csv").query(
            "split == 'test' and repeat == 'ensemble'"
        )
        return scores.set_index("model").loc[self.summary(out)["best_model"], "r2"]


def _cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _row(
    work: str, new: float, old: float, share: float, unit: str = "s", accuracy: str = "", holds: bool = True
) -> Row:
    met = bool(new <= share * old and holds)
    return Row(
        work,
        f"{new:.3g} {unit}",
        f"0.2.0: {old:.3g} {unit}",
        f"{new / old:.2f} of it",
        f"{share:.2f}",
        met,
        accuracy,
    )


def sides_in(scratch: Path, bench: Bench) -> list[Side]:
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        raise Unavailable(f"the commit {RELEASE} is not in this copy of the repository")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as release:
        release.extractall(scratch / "release", filter="data")
    sides = [Side(ROOT, scratch / "new"), Side(scratch / "release", scratch / "old")]
    small = (
        pd.read_csv(bench.real_file("flux/US-Me2_2004-2007.csv.gz")).iloc[120 * 48 :].head(SMALL_DAYS * 48)
    )
    for side in sides:
        side.folder.mkdir()
        small.to_csv(side.folder / "small.csv", index=False)
    return sides


def small_work(sides: list[Side]) -> Iterator[Row]:
    """The best of three, so with a store that exists."""
    yield _row(
        "a ridge run on a small file", *(side.fluxml(*RIDGE, repeats=3).cpu for side in sides), 1 / 2, "CPU-s"
    )
    seconds = float(sides[0].python("-c", UNTRACKED).printed)
    yield Row(
        "the same with track=False, after imports", f"{seconds:.2f} s", "", "", "under 1 s", seconds < 1
    )
    predictions = (
        side.fluxml("predict", side.summary("ridge")["model_uri"], "small.csv", "--out", "p.csv", repeats=3)
        for side in sides
    )
    yield _row("fluxml predict of that file, from the registry", *(cost.wall for cost in predictions), 1 / 2)
    yield _row(
        "one row through pyfunc",
        *(1000 * float(side.python("-c", SERVED_ROW).printed) for side in sides),
        1 / 3,
        "ms",
    )


def large_work(sides: list[Side], bench: Bench) -> Iterator[Row]:
    tower = bench.real_file("flux/AMF_US-Tw3_BASE_HH_5-5.csv.gz")
    year = ["gapfill", tower, "--start", 2017, "--end", 2017, "--workers", 0, "--threads", 1]
    yield _row(
        "fluxml gapfill of a year, one thread", *(side.fluxml(*year).cpu for side in sides), 1 / 3, "CPU-s"
    )
    walls = [side.fluxml("run", "nee", "--data", tower, "--out", "nee").wall for side in sides]
    new, old = (side.r2("nee") for side in sides)
    work = f"the default NEE study on US-Tw3, {os.cpu_count()} cores"
    yield _row(
        work, *walls, 1 / 2, accuracy=f"R² {new:.3f} and {old:.3f}", holds=round(new, 3) >= round(old, 3)
    )


def measure(bench: Bench) -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        sides = sides_in(Path(scratch), bench)
        yield from small_work(sides)
        yield from large_work(sides, bench)
