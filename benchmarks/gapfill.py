"""The speed of gap-filling: MDS and the pretrained network alone, and the whole default command for one year and for ten."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT, Bench, Row, timed
from fluxml.data.simulated.tower import simulate
from fluxml.io.read import frame_to_table
from fluxml.studies.gapfill.config import Gapfill
from fluxml.tower.methods import FillData, Inputs
from fluxml.tower.record import prepare_record


def seconds(days: int, bench: Bench) -> tuple[float, float, float]:
    """Those of MDS, of the network with its weather, and of the command from its start to its report."""
    tower, settings = simulate(days), Gapfill(method="pretrained", ustar=0.25)
    fill_data = FillData.of(prepare_record(frame_to_table(tower), settings), settings)
    sampling = timed(lambda: fill_data.sampled(fill_data.flux), 3)[0]
    network = timed(lambda: Inputs(fill_data, fill_data.weather).surroundings(fill_data.flux), 3)[0]
    with TemporaryDirectory() as folder:
        tower.to_csv(Path(folder) / "tower.csv", index=False)
        command = [sys.executable, "-m", "fluxml", "gapfill", "tower.csv"]
        command += ["--threads", str(bench.threads), "--device", bench.device]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
        whole = timed(
            lambda: subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        )
    return sampling, network, whole[0]


def measure(bench: Bench) -> Iterable[Row]:
    one, ten = seconds(365, bench), seconds(3652, bench)
    for work, limit, year, decade in zip(
        ["MDS", "pretrained", "fluxml gapfill"], [1, 0.5, 25], one, ten, strict=True
    ):
        yield Row(
            f"{work}, a simulated year",
            f"{year:.2f} s",
            "",
            f"{year:.2f} s",
            f"under {limit} s",
            year < limit,
        )
        ratio = decade / year
        yield Row(
            f"{work}, ten simulated years",
            f"{decade:.2f} s",
            f"one year {year:.2f} s",
            f"{ratio:.1f} times",
            "about 10 times",
            ratio <= 12,
        )
