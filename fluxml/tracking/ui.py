"""MLflow's own web interface, on fluxml's store."""

import os
import sys
from typing import NoReturn

from fluxml.tracking.store import TRAINING_VIEW, connect, pages, tracking_uri

MOST_LINKS = 12


def links(port: int) -> dict[str, str]:
    """One for each recent experiment, because MLflow's own list of them leads to its GenAI screens."""
    address = f"http://127.0.0.1:{port}/#"
    client = connect()
    used = [
        (runs[0].info.start_time, each.name, each.experiment_id)
        for each in pages(client.search_experiments)
        if (runs := client.search_runs([each.experiment_id], max_results=1))
    ]
    recent = sorted(used, reverse=True)[:MOST_LINKS]
    found = {f"Runs of {name}": f"{address}/experiments/{id}/runs?{TRAINING_VIEW}" for _, name, id in recent}
    return found | {"Registered models": f"{address}/models?{TRAINING_VIEW}"}


def become_ui(port: int) -> NoReturn:
    """Replace this process by the MLflow server, listening on loopback."""
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ}  # saves 1.5 GB
    options = [
        "--backend-store-uri",
        tracking_uri(),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)
