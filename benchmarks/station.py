"""The station feed through HTTP, on SQLite: readings taken a second, and a week's chart from a full store."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

from benchmarks.harness import ROOT, Bench, Row, timed
from fluxml.station.accounts import add_station
from fluxml.station.replay import replay
from fluxml.store.database import open_store

VARIABLES = ["CO2", "TA", "RH", "WS", "WD"]
VALUES = 10_000_000
BATCH = 1000
START = pd.Timestamp("2020-01-01")
TARGET_RATE, TARGET_SECONDS = 5000, 0.5


@contextmanager
def serving(database: str) -> Iterator[str]:
    command = [sys.executable, "-m", "fluxml", "station", "serve", "--db", database, "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[1]
            httpx.get(url, trust_env=False, timeout=60)
            yield url
        finally:
            process.terminate()


def record(readings: int, step: str) -> pd.DataFrame:
    values = np.random.default_rng(0).uniform(0, 360, (readings, len(VARIABLES))).round(2)
    return pd.DataFrame(values, pd.date_range(START, periods=readings, freq=step), VARIABLES)


def intake(url: str, token: str, frame: pd.DataFrame, what: str) -> Row:
    """The time includes the sender's own work."""
    seconds, new = timed(lambda: sum(receipt.new for receipt in replay([frame], url, token, BATCH)))
    rate = len(frame) / seconds
    return Row(
        f"station feed: {len(frame):,} readings of {len(VARIABLES)} variables, {what}, in batches of {BATCH:,}",
        f"{seconds:.1f} s",
        "",
        f"{rate:,.0f} readings a second",
        f"at least {TARGET_RATE:,}",
        rate >= TARGET_RATE and new == frame.size,
        f"{new:,} values stored",
    )


def chart(url: str, station: str, frame: pd.DataFrame) -> Row:
    """The slowest of three different weeks, each asked for once."""
    seconds, errors = [], []
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        for start in pd.date_range(START, periods=3, freq="7D"):
            end = start + pd.Timedelta(days=7)
            query = {"station": station, "start": start.isoformat(), "end": end.isoformat()}
            taken, answer = timed(lambda query=query: client.get("api/series", params=query).json())
            week = frame[(frame.index >= start) & (frame.index < end)]
            seconds.append(taken)
            errors.append(np.abs(week["CO2"].resample("5min").mean() - answer["values"]["CO2"]).max())
    return Row(
        f"station feed: a week's 5-minute chart of {week.size:,} values, from a store of {frame.size:,}",
        f"{max(seconds):.3f} s",
        "",
        f"{max(seconds):.3f} s",
        f"under {TARGET_SECONDS} s",
        bool(max(seconds) < TARGET_SECONDS and max(errors) < 1e-9),
        f"within {max(errors):.0e} of pandas",
    )


def measure(bench: Bench) -> Iterable[Row]:
    with TemporaryDirectory() as folder:
        database = str(Path(folder) / "stations.db")
        with open_store(database, create=True) as engine:
            fast, slow = add_station(engine, "fast"), add_station(engine, "slow")
        with serving(database) as url:
            frame = record(VALUES // len(VARIABLES), "1s")
            yield intake(url, fast, frame, "one a second")
            yield chart(url, "fast", frame)
            # The hardest case: every value needs a row of sums of its own.
            yield intake(url, slow, record(100_000, "5min"), "one in five minutes")
