"""Which tracking store is used."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from filelock import FileLock

from fluxml.errors import InputError
from fluxml.system.folders import state_folder
from fluxml.system.sharing import temporary_environment

if TYPE_CHECKING:
    from mlflow import MlflowClient

T = TypeVar("T")

SQLITE = "sqlite:///"
UI_ADDRESS = "http://127.0.0.1:5000"
TRAINING_VIEW = "workflowType=machine_learning"
RETRIES = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"


def tracking_uri() -> str:
    """`MLFLOW_TRACKING_URI` or else ./mlflow.db, with a SQLite path made absolute."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    uri = re.sub(r"^postgres://", "postgresql://", uri)  # as hosting services spell it
    return f"{SQLITE}{Path(uri.removeprefix(SQLITE)).resolve()}" if uri.startswith(SQLITE) else uri


def is_absent() -> bool:
    """Whether the store is a SQLite file that does not exist, which MLflow would make anew."""
    uri = tracking_uri()
    return uri.startswith(SQLITE) and not Path(uri.removeprefix(SQLITE)).exists()


def require_store() -> None:
    if is_absent():
        raise InputError(
            f"There is no tracking store at {tracking_uri()}. Run this in the folder where the model was trained, "
            "or set MLFLOW_TRACKING_URI."
        )


def local_folder() -> Path:
    """The folder of a SQLite store; the working folder for any other."""
    uri = tracking_uri()
    return Path(uri.removeprefix(SQLITE)).parent if uri.startswith(SQLITE) else Path.cwd()


def from_store(path: Path) -> Path:
    """A path inside a SQLite store's folder becomes relative to it, and so still holds after that has moved."""
    path = path.resolve()
    is_inside = tracking_uri().startswith(SQLITE) and path.is_relative_to(local_folder())
    return path.relative_to(local_folder()) if is_inside else path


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
    """In the sender, make a request that creates something. MLflow would repeat it when only its answer was lost."""
    with temporary_environment({RETRIES: "0"}):
        return request(*arguments, **options)


def pages(search: Callable[..., Any]) -> list[Any]:
    """All that one of the client's searches finds."""
    page = search(page_token=None)
    found = list(page)
    while page.token:
        page = search(page_token=page.token)
        found += page
    return found


def connect() -> "MlflowClient":
    from mlflow import MlflowClient, MlflowException

    uri = tracking_uri()
    try:
        if not uri.startswith(SQLITE):
            return MlflowClient(uri)
        file = Path(uri.removeprefix(SQLITE))
        with FileLock(f"{file}.lock"):  # two processes creating one store crash
            if not file.exists():
                _create_store(file)
            return MlflowClient(uri)
    except MlflowException as failure:
        raise InputError(
            f"The tracking store cannot be used: {failure.message} Check MLFLOW_TRACKING_URI."
        ) from None


def _create_store(file: Path) -> None:
    """MLflow takes seconds to make its tables, and cannot go on from half of them. So the store arrives whole."""
    from mlflow import MlflowClient

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        made = Path(scratch, "store.db")
        with _without_waiting_for_the_disk(made):
            MlflowClient(f"{SQLITE}{made}")
        with Path(f"{file}.new").open("wb") as copy:
            copy.write(made.read_bytes())
            copy.flush()
            os.fsync(copy.fileno())
    Path(f"{file}.new").replace(file)


@contextmanager
def _without_waiting_for_the_disk(database: Path) -> Iterator[None]:
    """A scratch file need not survive a crash, so MLflow's many migrations need not flush it."""
    from sqlalchemy import Engine, event

    def relax(connection: Any) -> None:
        if connection.engine.url.database == str(database):
            connection.connection.execute("PRAGMA synchronous = OFF")
            connection.connection.execute("PRAGMA journal_mode = MEMORY")

    event.listen(Engine, "engine_connect", relax)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", relax)


@cache
def own_client() -> "MlflowClient":
    """The sender's client. Whatever keeps it from connecting is a fault of the store, not of a request."""
    try:
        return connect()
    except (ValueError, TypeError, LookupError) as failure:
        raise InputError(str(failure)) from None
