"""Playing a gateway: sending a file, or a simulated station, to the feed."""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import httpx
import pandas as pd

from fluxml.data.options import DataOptions
from fluxml.errors import InputError, suggest
from fluxml.io.read import read_table
from fluxml.settings import nested, parse_assignments
from fluxml.station import limits
from fluxml.station.ingest import Receipt
from fluxml.station.simulated import INTERVAL, simulate
from fluxml.system.hosts import is_loopback

RETRY_SECONDS = (0.5, 1, 2, 4, 8)
TIMEOUT_SECONDS = 120


def data_options(assignments: Sequence[str]) -> DataOptions:
    """From texts such as `data.units.TA=K`, as `fluxml run --set` takes them."""
    keys = {key.removeprefix("data."): value for key, value in parse_assignments(assignments).items()}
    return DataOptions.parse(nested(keys), "data")


def file_readings(
    paths: Sequence[str | Path], options: DataOptions, series: str | None = None
) -> pd.DataFrame:
    """A file's measured values, in fluxml's names and units. Flags and derived or filled values stay out."""
    table = read_table(paths, options)
    if series is None and len(table.series) == 1:
        series = table.series[0]
    if series not in table.series:
        raise InputError(
            f"{table.name}: name one of its stations with --series. {suggest(series or '', table.series)}"
        )
    names = [name for name, v in table.variables.items() if not v.auxiliary and not v.derived_from]
    offset = table.conventions.utc_offset
    times = table.time if offset is None else table.time.tz_localize(timezone(timedelta(hours=offset)))
    frame = pd.DataFrame({name: table.measured(name) for name in names}, times)
    return frame[(table.frame["series"] == series).to_numpy()].dropna(how="all")


def simulated_readings(days: float, follow: bool = False) -> Iterator[pd.DataFrame]:
    """The past `days` and then, to `follow`, each reading as its time comes."""
    start = datetime.now(UTC) - timedelta(days=days)
    while True:
        end = datetime.now(UTC)
        yield simulate(start, end)
        if not follow:
            return
        start = end
        time.sleep(INTERVAL / 10)


def replay(
    frames: Iterable[pd.DataFrame],
    url: str,
    token: str,
    batch: int = 1000,
    pause: float = 0,
    simulated: bool = False,
) -> Iterator[Receipt]:
    """Send frames that are indexed by time, and yield each batch's receipt."""
    if not re.fullmatch(r"[\w-]+", token, re.ASCII):
        raise InputError(
            "Give the token that 'fluxml station add' printed in FLUXML_STATION_TOKEN or --token."
        )
    with _client(url, token) as client:
        for frame in frames:
            # JSON spends at most 30 bytes on a value or a time, beside the name's own.
            row_bytes = sum(30 + 2 * len(name.encode()) for name in ["time", "", *frame])
            size = min(batch, limits.BODY_BYTES // row_bytes)
            for first in range(0, len(frame), size):
                yield _post(client, as_readings(frame.iloc[first : first + size]), simulated)
                time.sleep(pause)


def as_readings(frame: pd.DataFrame) -> list[dict[str, float | str]]:
    names = list(frame)
    return [
        {"time": stamp.isoformat()} | {k: v for k, v in zip(names, row, strict=True) if not math.isnan(v)}
        for stamp, row in zip(frame.index.to_pydatetime(), frame.to_numpy().tolist(), strict=True)
    ]


def _client(url: str, token: str) -> httpx.Client:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError(f"'{url}' is not the feed's address. Write it as http://127.0.0.1:8000.")
    return httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {token}"},
        timeout=TIMEOUT_SECONDS,
        trust_env=not is_loopback(address.host),  # a proxy must not see what stays on this machine
    )


def _post(client: httpx.Client, readings: list[dict[str, float | str]], simulated: bool) -> Receipt:
    batch = f"the batch that starts at {readings[0]['time']}"
    for wait in (0, *RETRY_SECONDS):
        time.sleep(wait)
        try:
            answer = client.post("api/readings", params={"simulated": simulated}, json=readings)
        except httpx.TransportError as failure:
            trouble = str(failure)
            continue
        trouble = f"status {answer.status_code}"
        if answer.is_server_error:
            continue
        if answer.headers.get("content-type") != "application/json":
            break
        if answer.is_success:
            return Receipt(**answer.json())
        raise InputError(f"{client.base_url} refused {batch}. {answer.json().get('detail')}")
    raise InputError(
        f"{client.base_url} did not take {batch}: {trouble}. Start 'fluxml station serve' or check --url, "
        "and run this again; nothing is stored twice."
    )
