"""A saved ridge through MLflow's pyfunc, its server and the station feed, beside the release 0.2.0."""

from collections.abc import Iterator

import pandas as pd

from benchmarks._release import Side, beside, both_sides
from benchmarks.harness import Bench, Row, timed

# What is asked for: the rows of large.csv, how often, and the share of the release's time that it may take.
SIZES = {"one row": (slice(7000, 7001), 100, 1 / 3), "four years": (slice(None), 3, 1)}
PYFUNC = """
import sys, timeit, mlflow, pandas as pd
model, rows = mlflow.pyfunc.load_model(sys.argv[1]), pd.read_csv("large.csv")[eval(sys.argv[2])]
print(min(timeit.repeat(lambda: model.predict(rows), number=1, repeat=int(sys.argv[3]))))
"""
RANGES = {"a day": {"start": "2005-06-01", "end": "2005-06-02"}, "four years": {}}


def seconds_of(side: Side) -> dict[tuple[str, float], float]:
    """The shortest time of each kind of request."""
    side.fluxml("run", "nee", "--data", "large.csv", "--models", "ridge", "--out", "ridge")
    uri, rows, found = side.summary("ridge")["model_uri"], pd.read_csv(side.folder / "large.csv"), {}
    for size, (part, repeats, share) in SIZES.items():
        found[f"{size} through pyfunc", share] = float(side.python("-c", PYFUNC, uri, part, repeats).printed)
    with side.server(
        "ping", "-m", "mlflow", "models", "serve", "-m", uri, "--env-manager", "local"
    ) as client:
        for size, (part, repeats, share) in SIZES.items():
            body = f'{{"dataframe_split": {rows[part].to_json(orient="split", index=False)}}}'
            request = client.build_request(
                "POST", "invocations", content=body, headers={"Content-Type": "application/json"}
            )
            seconds, answer = timed(lambda request=request: client.send(request), repeats)
            assert len(answer.json()["predictions"]) == len(rows[part])
            found[f"{size} from mlflow models serve", share] = seconds
    token = side.fluxml("station", "add", "tower").printed.strip()
    with side.server("docs", "-m", "fluxml", "station", "serve", "--model", uri) as client:
        side.fluxml("station", "replay", "large.csv", "--token", token, "--url", client.base_url)
        for size, dates in RANGES.items():
            request = client.build_request("GET", "api/estimates", params={"station": "tower", **dates})
            seconds, answer = timed(lambda request=request: client.send(request), 5)
            assert answer.json()["targets"][0]["predicted"], answer.json()["note"]
            found[f"estimates of {size} from the station API", 1] = seconds
    return found


def measure(bench: Bench) -> Iterator[Row]:
    with both_sides(bench) as sides:
        new, old = map(seconds_of, sides)
    for (work, share), seconds in new.items():
        yield beside(work, 1000 * seconds, 1000 * old[work, share], share, "ms")
