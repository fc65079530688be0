"""Which tracking store is used."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from unittest import mock
from urllib.parse import urlsplit

from filelock import FileLock

from fluxml.errors import InputError
from fluxml.system.folders import state_folder

if TYPE_CHECKING:
    from mlflow import MlflowClient

T = TypeVar("T")

SQLITE = "sqlite:///"
UI_ADDRESS = "http://127.0.0.1:5000"
TRAINING_VIEW = "workflowType=machine_learning"


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI` or else ./mlflow.db, with a SQLite path made absolute."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    uri = re.sub(r"^postgres://", "postgresql://", uri)  # as hosting services spell it
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).resolve()}" if uri.startswith(SQLITE) else uri


def require_store() -> None:
    """Refuse a SQLite store that is absent, where MLflow would make an empty one."""
    uri = tracking_uri()
    if uri.startswith(SQLITE) and not Path(uri.removeprefix(SQLITE)).exists():
        raise InputError(
            f"There is no tracking store at {uri}. Run this in the folder where the model was trained, "
            "or set MLFLOW_TRACKING_URI."
        )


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
    return state_folder() / "sweeps" / re.sub(r"\W+", "_", urlsplit(uri).netloc.rpartition("@")[2])


def store_key() -> str:
    """A file's name for the store, which stays when its password changes."""
    return hashlib.sha256(_without_login(tracking_uri()).encode()).hexdigest()[:16]


def run_url(experiment_id: str, run_id: str) -> str:
    uri = tracking_uri()
    address = _without_login(uri) if uri.startswith("http") else UI_ADDRESS
    return f"{address}/#/experiments/{experiment_id}/runs/{run_id}?{TRAINING_VIEW}"


def _without_login(uri: str) -> str:
    return re.sub(r"//[^/].*@", "//", uri).partition("?")[0].rstrip("/")


def once(request: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Make a request that creates something. MLflow would repeat it when only its answer was lost."""
    with mock.patch.dict(os.environ, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"):
        return request(*arguments, **options)


def pages(search: Callable[..., Any]) -> list[Any]:
    """All that one of the client's searches finds."""
    found, token = [], None
    while True:
        found += (page := search(page_token=token))
        if not (token := page.token):
            return found


def connect() -> "MlflowClient":
    """A client for the store, to which MLflow's own functions are pointed too."""
    import mlflow
    from mlflow import MlflowClient, MlflowException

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
