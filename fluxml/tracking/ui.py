"""MLflow's own web interface, on fluxml's store."""

import os
import sys
from typing import NoReturn

from fluxml.tracking.store import tracking_uri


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
