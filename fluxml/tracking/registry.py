"""The requests that commands make of the model registry. Each runs in the sender, decides nothing, and can be repeated."""

import json
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import filelock
import yaml

from fluxml.system.folders import state_folder
from fluxml.tracking.artifacts import fetch
from fluxml.tracking.entries import entries
from fluxml.tracking.events import KEY
from fluxml.tracking.failures import Rejected
from fluxml.tracking.messages import StoredRun
from fluxml.tracking.store import SQLITE, once, pages, store_key, tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import LoggedModel
    from mlflow.entities.model_registry import ModelVersion

CHAMPION = "champion"
CHALLENGER = "challenger"
FORMER = "fluxml.former_champions"  # a registered model's tag: their numbers, the latest last
MOST_FORMER = 200
TAGGED_SCORES = ["test_r2", "test_rmse", "test_mae", "test_coverage", "test_objective"]
LONGEST_NAME = 200


@dataclass(frozen=True)
class Version:
    number: int
    run_id: str
    created: int  # in milliseconds
    tags: dict[str, str]

    @property
    def is_a_filler(self) -> bool:
        return self.tags.get("task") == "fill"


@dataclass(frozen=True)
class Registered:
    """A registered model as it was when it was looked up. Its `versions` are in order, the oldest first."""

    name: str
    aliases: dict[str, int]
    former_champions: list[int]
    versions: dict[int, Version]

    @property
    def champion(self) -> int | None:
        return self.aliases.get(CHAMPION)

    def aliases_of(self, number: int) -> list[str]:
        return sorted(alias for alias, version in self.aliases.items() if version == number)


def take_turn(client: "MlflowClient") -> bool:
    """Try for a second to get the lock under which this machine's commands change the registry."""
    try:
        if not _lock().is_locked:
            _lock().acquire(timeout=1)
    except filelock.Timeout:
        return False
    return True


def end_turn(client: "MlflowClient") -> None:
    _lock().release()


@cache
def _lock() -> filelock.BaseFileLock:
    """The sender holds it, so that a killed command's last request is over before the next command's first."""
    uri = tracking_uri()
    if uri.startswith(SQLITE):
        return filelock.FileLock(f"{uri.removeprefix(SQLITE)}.registry.lock")
    return filelock.FileLock(state_folder() / "locks" / store_key())


def valid_name(client: "MlflowClient", name: str) -> str:
    """In Unity Catalog, dots part the catalog, the schema and the model."""
    from mlflow import get_registry_uri

    in_catalog = str(get_registry_uri()).startswith(("databricks-uc", "uc:"))
    name = re.sub(r"[^\w.-]+" if in_catalog else r"[^\w-]+", "_", name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 20]}{name[-20:]}"


def names(client: "MlflowClient") -> list[str]:
    return [model.name for model in pages(client.search_registered_models)]


def look_up(client: "MlflowClient", name: str) -> Registered | None:
    from mlflow import MlflowException

    try:
        model = client.get_registered_model(name)
    except MlflowException as failure:
        if failure.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise
    condition = f'name = "{name}"' if "'" in name else f"name = '{name}'"
    found = pages(lambda page_token: client.search_model_versions(condition, page_token=page_token))
    versions = sorted(map(_version, found), key=lambda version: version.number)
    return Registered(
        model.name,
        {alias: int(number) for alias, number in model.aliases.items()},
        [int(number) for number in json.loads(model.tags.get(FORMER, "[]"))],
        {version.number: version for version in versions},
    )


def metadata(client: "MlflowClient", name: str, number: int) -> dict[str, Any]:
    """What a version's MLmodel file says of its task, its targets and its site; nothing if the file is gone."""
    with TemporaryDirectory() as scratch:
        try:
            return metadata_in(fetch(client, f"models:/{name}/{number}", scratch, "MLmodel"))
        except Rejected:
            return {}


def metadata_in(mlmodel: Path) -> dict[str, Any]:
    return yaml.safe_load(mlmodel.read_bytes()).get("metadata") or {}


def add_version(
    client: "MlflowClient",
    name: str,
    run: StoredRun,
    folder: Path,
    tags: dict[str, str],
    params: dict[str, str],
) -> int:
    """Register the model in `folder`, unless the name has a version with the same key among its `tags`."""
    from mlflow import MlflowException

    try:
        client.create_registered_model(name)
    except MlflowException as failure:
        if failure.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    for version in client.search_model_versions(f"name = '{name}' and tags.`{KEY}` = '{tags[KEY]}'"):
        return int(version.version)
    data = client.get_run(run.run_id).data
    logged = _logged_model(client, run, folder, name, params)
    tags = tags | {key: f"{data.metrics[key]:.4g}" for key in TAGGED_SCORES if key in data.metrics}
    if model := data.tags.get("fluxml.best_model"):
        tags["model"] = model
    description = data.tags.get("mlflow.note.content", "")[:4000]
    version = once(
        client.create_model_version,
        name,
        logged.model_uri,
        run.run_id,
        tags,
        description=description,
        model_id=logged.model_id,
    )
    return int(version.version)


def tag_version(client: "MlflowClient", name: str, number: int, tags: list[tuple[str, str]]) -> None:
    """The tags are set one after another."""
    for key, value in tags:
        client.set_model_version_tag(name, str(number), key, value)


def set_alias(client: "MlflowClient", name: str, alias: str, number: int) -> None:
    client.set_registered_model_alias(name, alias, str(number))


def remember_champions(client: "MlflowClient", name: str, former: list[int]) -> None:
    client.set_registered_model_tag(
        name, FORMER, json.dumps([str(number) for number in former[-MOST_FORMER:]])
    )


def run_params(client: "MlflowClient", run_id: str) -> dict[str, str]:
    return client.get_run(run_id).data.params


def run_metrics(client: "MlflowClient", run_id: str) -> dict[str, float] | None:
    """None if the store lacks the run, or it has been deleted."""
    from mlflow import MlflowException

    try:
        run = client.get_run(run_id)
    except MlflowException as failure:
        if failure.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise
    return dict(run.data.metrics) if run.info.lifecycle_stage == "active" else None


def log_text(client: "MlflowClient", run_id: str, text: str, name: str) -> None:
    client.log_text(run_id, text, name)


def _version(version: "ModelVersion") -> Version:
    return Version(int(version.version), version.run_id or "", version.creation_timestamp, dict(version.tags))


def _logged_model(
    client: "MlflowClient", run: StoredRun, folder: Path, name: str, params: dict[str, str]
) -> "LoggedModel":
    """The run's logged model. One that an earlier attempt has begun is completed."""
    from mlflow.entities import LoggedModelOutput, Metric
    from mlflow.models import Model

    if begun := client.search_logged_models([run.experiment_id], f"source_run_id = '{run.run_id}'"):
        logged = begun[0]
    else:
        values = entries(params)["params"]
        logged = once(
            client.create_logged_model, run.experiment_id, name.replace(".", "_"), run.run_id, params=values
        )
    if not logged.metrics:  # with the times that they have in the run, which therefore gets no second copy
        scores = [
            Metric(each.key, each.value, each.timestamp, each.step, model_id=logged.model_id)
            for each in client.get_run(run.run_id).data.to_proto().metrics
            if each.key.startswith(("test_", "validation_"))
        ]
        client.log_batch(run.run_id, scores)
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "model"))
        described = Model.load(copy)
        described.run_id = run.run_id
        described.model_id = logged.model_id
        described.save(copy / "MLmodel")
        client.log_model_artifacts(logged.model_id, str(copy))
    client.finalize_logged_model(logged.model_id, "READY")
    outputs = client.get_run(run.run_id).outputs
    if not (outputs and outputs.model_outputs):
        once(client.log_outputs, run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    return logged
