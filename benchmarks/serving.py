"""A saved ridge through MLflow's pyfunc, its server and the station feed, beside the release 0.2.0."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import httpx
import pandas as pd

from benchmarks._release import Side, beside, both_sides, in_turns
from benchmarks.harness import Bench, Row, timed

# What is asked for: the rows of large.csv, how often, and the share of the release's time that it may take.
SIZES = {"one row": (slice(7000, 7001), 100, 1 / 3), "four years": (slice(None), 3, 1)}
PYFUNC = """
import sys, timeit, mlflow, pandas as pd
model, rows = mlflow.pyfunc.load_model(sys.argv[1]), pd.read_csv("large.csv")[eval(sys.argv[2])]
print(min(timeit.repeat(lambda: model.predict(rows), number=1, repeat=int(sys.argv[3]))))
"""
RANGES = {"a day": {"start": "2005-06-01", "end": "2005-06-02"}, "four years": {}}


def through_pyfunc(sides: list[Side]) -> Iterator[Row]:
    for size, (part, repeats, share) in SIZES.items():

        def milliseconds(side: Side, arguments: tuple = (part, repeats)) -> float:
            return 1000 * float(
                side.python("-c", PYFUNC, side.summary("ridge")["model_uri"], *arguments).printed
            )

        yield beside(f"{size} through pyfunc", *in_turns(milliseconds, sides, 3), share, "ms")


def request_times(clients: list[httpx.Client], repeats: int, holds: bytes, **request: Any) -> list[float]:
    """In milliseconds. Every answer `holds` these bytes."""

    def milliseconds(client: httpx.Client) -> float:
        seconds, answer = timed(lambda: client.request(**request))
        assert holds in answer.content, answer.text
        return 1000 * seconds

    return in_turns(milliseconds, clients, repeats)


def from_mlflow_server(sides: list[Side]) -> Iterator[Row]:
    rows = pd.read_csv(sides[0].folder / "large.csv")
    serve = ["-m", "mlflow", "models", "serve", "--env-manager", "local", "-m"]
    with ExitStack() as stack:
        servers = (side.server("ping", *serve, side.summary("ridge")["model_uri"]) for side in sides)
        clients = list(map(stack.enter_context, servers))
        for size, (part, repeats, share) in SIZES.items():
            body = f'{{"dataframe_split": {rows[part].to_json(orient="split", index=False)}}}'
            request = {"url": "invocations", "content": body, "headers": {"Content-Type": "application/json"}}
            times = request_times(clients, repeats, b"predicted", method="POST", **request)
            yield beside(f"{size} from mlflow models serve", *times, share, "ms")


def from_station_api(sides: list[Side]) -> Iterator[Row]:
    with ExitStack() as stack:
        clients = []
        for side in sides:
            token = side.fluxml("station", "add", "tower").printed.strip()
            serve = ["-m", "fluxml", "station", "serve", "--model", side.summary("ridge")["model_uri"]]
            clients.append(stack.enter_context(side.server("docs", *serve)))
            side.fluxml("station", "replay", "large.csv", "--token", token, "--url", clients[-1].base_url)
        for size, dates in RANGES.items():
            request = {"url": "api/estimates", "params": {"station": "tower", **dates}}
            times = request_times(clients, 5, b'"2005-06-01T', method="GET", **request)
            yield beside(f"estimates of {size} from the station API", *times, unit="ms")


def measure(bench: Bench) -> Iterator[Row]:
    with both_sides(bench) as sides:
        for side in sides:
            side.fluxml("run", "nee", "--data", "large.csv", "--models", "ridge", "--out", "ridge")
        yield from through_pyfunc(sides)
        yield from from_mlflow_server(sides)
        yield from from_station_api(sides)
