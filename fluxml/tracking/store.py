"""Which tracking store is used."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from fluxml.errors import InputError

SQLITE = "sqlite:///"


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI` or else ./mlflow.db, with a SQLite path made absolute."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).resolve()}" if uri.startswith(SQLITE) else uri


def local_folder() -> Path:
    """The folder of a SQLite store; the working folder for any other."""
    uri = tracking_uri()
    return Path(uri.removeprefix(SQLITE)).parent if uri.startswith(SQLITE) else Path.cwd()


def sweep_folder() -> Path:
    """Where sweeps keep their journals: beside a SQLite store, or else in the user's home, by server.

    The working folder would not do for a server, because a Ray job's is deleted with the job.
    """
    uri = tracking_uri()
    if uri.startswith(SQLITE):
        return local_folder() / "sweeps"
    server = re.sub(r"\W+", "_", urlsplit(uri).netloc.rpartition("@")[2])
    return (
        Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        / "fluxml"
        / "sweeps"
        / server
    )


def connect() -> MlflowClient:
    """A client for the store, to which MLflow's own functions are pointed too."""
    uri, before = tracking_uri(), os.environ.get("MLFLOW_TRACKING_URI")
    mlflow.set_tracking_uri(uri)
    if before is None:  # MLflow exports the address, which would outlive a change of folder
        os.environ.pop("MLFLOW_TRACKING_URI", None)
    try:
        if not uri.startswith(SQLITE):
            return MlflowClient(uri)
        with FileLock(f"{uri.removeprefix(SQLITE)}.lock"):  # two processes creating one store crash
            return MlflowClient(uri)
    except MlflowException as failure:
        raise InputError(
            f"The tracking store cannot be used: {failure.message} Check MLFLOW_TRACKING_URI."
        ) from None
