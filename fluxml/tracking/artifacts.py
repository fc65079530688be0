"""The files of models and runs in the store. A SQLite store's are found even after its folder has moved."""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fluxml.tracking.failures import Rejected
from fluxml.tracking.store import SQLITE, local_folder, tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient

ARTIFACTS = "mlruns"


def own_artifacts() -> Path | None:
    """The folder beside a SQLite store into which its files go. A server chooses its own."""
    return local_folder() / ARTIFACTS if tracking_uri().startswith(SQLITE) else None


def has_moved(location: str) -> bool:
    """Whether an experiment's files went beside this store when it lay elsewhere, or beside the store that it copies."""
    own = own_artifacts()
    path = _local_path(location)
    if not (own and path) or path.name != ARTIFACTS or path.resolve() == own.resolve():
        return False
    is_a_copy = path.with_name(Path(tracking_uri()).name).exists()
    return is_a_copy or (own.exists() and not path.exists())


def fetch(client: "MlflowClient", uri: str, scratch: str, name: str = "") -> Path:
    """The folder at an MLflow address, or its file `name`. What is not on this machine is copied to `scratch`."""
    from mlflow import MlflowException
    from mlflow.artifacts import download_artifacts

    own = own_artifacts()
    path = _local_path(_location(client, uri)) if own else None
    if not (own and path):
        try:
            address = f"{uri}/{name}" if name else uri
            return Path(download_artifacts(address, dst_path=scratch, tracking_uri=tracking_uri()))
        except MlflowException as failure:
            if "404 Client Error" in failure.message or "No such file" in failure.message:
                raise Rejected("the store has lost its files") from None
            raise
    path /= name
    if ARTIFACTS in path.parts:
        depth = path.parts[::-1].index(ARTIFACTS)
        beside = own.joinpath(*path.parts[len(path.parts) - depth :])
        if beside.exists():
            return beside
    if not path.exists():
        raise Rejected(f"its files are missing at {path}")
    return path


def _location(client: "MlflowClient", uri: str) -> str:
    """Where the store says that the files at an address are."""
    from mlflow.store.artifact.utils.models import get_model_name_and_version

    if uri.startswith("models:/"):
        named = get_model_name_and_version(client, uri)
        if len(named) == 1:
            return client.get_logged_model(*named).artifact_location
        return client.get_model_version_download_uri(*named)
    if uri.startswith("runs:/"):
        run_id, _, name = uri.removeprefix("runs:/").partition("/")
        run = client.get_run(run_id)
        for output in run.outputs.model_outputs if run.outputs else []:
            logged = client.get_logged_model(output.model_id)
            if logged.name == name:
                return logged.artifact_location
        return f"{run.info.artifact_uri}/{name}".rstrip("/")
    return uri


def _local_path(location: str) -> Path | None:
    if location.startswith("file:"):
        return Path(url2pathname(urlsplit(location).path))
    return Path(location) if Path(location).is_absolute() else None
