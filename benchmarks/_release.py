"""This code and the release 0.2.0, which is taken from the repository's history, each with a folder to work in."""

import io
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd

from benchmarks.harness import ROOT, Bench, Row, T, Unavailable, timed
from fluxml.report.page import show

RELEASE = "9471269"
SMALL_DAYS = 60
LARGE = "flux/US-Me2_2004-2007.csv.gz"


class Cost(NamedTuple):
    wall: float
    cpu: float
    printed: str


class Side(NamedTuple):
    code: Path
    folder: Path

    @property
    def environment(self) -> dict[str, str]:
        """With each version's own choice of threads."""
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "MLFLOW_"))}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return kept | {"PYTHONPATH": str(self.code), "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}

    def python(self, *words: object) -> Cost:
        command, before = [sys.executable, *map(str, words)], _cpu()
        wall, done = timed(
            lambda: subprocess.run(
                command, cwd=self.folder, env=self.environment, check=True, capture_output=True
            )
        )
        return Cost(wall, _cpu() - before, done.stdout.decode())

    @contextmanager
    def server(self, ready: str, *words: object) -> Iterator[httpx.Client]:
        """A client of `python WORDS --port N`, once the path `ready` answers."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [sys.executable, *map(str, words), "--port", str(port)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with (
            subprocess.Popen(
                command, cwd=self.folder, env=self.environment, start_new_session=True, **quiet
            ) as process,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=300) as client,
        ):
            try:
                while process.poll() is None:
                    with suppress(httpx.TransportError):
                        client.get(ready)
                        break
                    time.sleep(0.2)
                yield client
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)

    def fluxml(self, *words: object) -> Cost:
        return self.python("-m", "fluxml", *words)

    def summary(self, out: str) -> dict:
        return json.loads((self.folder / out / "summary.json").read_bytes())

    def r2(self, out: str) -> float:
        scores = pd.read_csv(self.folder / out / "scores.csv").query(
            "split == 'test' and repeat == 'ensemble'"
        )
        return scores.set_index("model").loc[self.summary(out)["best_model"], "r2"]


def _cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def in_turns(cost: Callable[[T], float], sides: Sequence[T], repeats: int) -> list[float]:
    """Each side's lowest cost. They alternate, so that a slow spell of the machine hits both."""
    return np.min([[cost(side) for side in sides] for _ in range(repeats)], axis=0).tolist()


def beside(
    work: str,
    new: float,
    old: float,
    share: float = 1,
    unit: str = "s",
    accuracy: str = "",
    holds: bool = True,
) -> Row:
    """`share` is the most of the release's cost that this code should take."""
    result, met = f"{new / old:.2f} of it", bool(new <= share * old and holds)
    return Row(
        work, f"{show(new)} {unit}", f"0.2.0: {show(old)} {unit}", result, f"{share:.2f}", met, accuracy
    )


@contextmanager
def both_sides(bench: Bench) -> Iterator[list[Side]]:
    """Each folder has small.csv and large.csv: 60 days, and four years, of a tower."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        raise Unavailable(f"the commit {RELEASE} is not in this copy of the repository")
    large = pd.read_csv(bench.real_file(LARGE))
    with TemporaryDirectory() as scratch:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as release:
            release.extractall(Path(scratch, "release"), filter="data")
        sides = [Side(ROOT, Path(scratch, "new")), Side(Path(scratch, "release"), Path(scratch, "old"))]
        for side in sides:
            side.folder.mkdir()
            large.to_csv(side.folder / "large.csv", index=False)
            large.iloc[120 * 48 :].head(SMALL_DAYS * 48).to_csv(side.folder / "small.csv", index=False)
            side.python("-m", "compileall", "-q", side.code / "fluxml")
        yield sides
