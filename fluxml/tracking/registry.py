"""Registering a model folder: its name, its version and, last, its aliases."""

import re
import shutil
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, RunInfo
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from fluxml.data.identity import Identity
from fluxml.errors import InputError
from fluxml.tracking.store import once

KEY = "fluxml.key"

Metadata = dict[str, Any]


def register(
    client: MlflowClient, run: RunInfo, folder: Path, names: list[str], shared: bool, champion: bool, key: str
) -> dict[str, Any]:
    """The new version is the challenger. It is also the champion if asked, or if there is none.

    Returns what a run's summary says of it.
    """
    own = Model.load(folder).metadata or {}
    name = _free_name(client, names, shared, own)
    try:
        client.create_registered_model(name)
    except MlflowException as failure:
        if failure.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    if versions := client.search_model_versions(f"name = '{name}' and tags.`{KEY}` = '{key}'"):
        version = versions[0]
    else:
        logged = _logged(client, run, folder, name)
        version = once(
            client.create_model_version,
            name,
            logged.model_uri,
            run.run_id,
            {KEY: key},
            model_id=logged.model_id,
        )
    if version.run_id == run.run_id:
        crowned = champion or "champion" not in client.get_registered_model(name).aliases
        for alias in ["challenger", "champion"][: 1 + crowned]:
            client.set_registered_model_alias(name, alias, version.version)
    aliases = sorted(client.get_model_version(name, version.version).aliases)
    return {"model_uri": f"models:/{name}/{version.version}", "model_name": name, "aliases": aliases}


def registered_as(client: MlflowClient, name: str) -> list[Metadata]:
    """The metadata of a name's newest version and of its champion."""
    try:
        model = client.get_registered_model(_valid(name))
    except MlflowException as failure:
        if failure.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return []
    numbers = {str(each.version) for each in model.latest_versions or []}
    numbers |= {str(model.aliases["champion"])} if "champion" in model.aliases else set()
    return [Model.load(f"models:/{model.name}/{number}").metadata or {} for number in sorted(numbers)]


def check_purpose(name: str, earlier: list[Metadata], own: Metadata) -> None:
    for other in (other for other in earlier if not _same_purpose(other, own)):
        raise InputError(
            f"The registered model '{name}' {other.get('task', 'predict')}s {', '.join(other['targets'])}, and this "
            f"one {own['task']}s {', '.join(own['targets'])}. Choose another registry.name"
        )


def _same_purpose(other: Metadata, own: Metadata) -> bool:
    targets = [{name.casefold() for name in each.get("targets") or own["targets"]} for each in (other, own)]
    return targets[0] == targets[1] and other.get("task", own["task"]) == own["task"]


def _free_name(client: MlflowClient, names: list[str], shared: bool, own: Metadata) -> str:
    if shared:
        check_purpose(names[0], registered_as(client, names[0]), own)
        return _valid(names[0])

    def is_ours(earlier: list[Metadata]) -> bool:
        sites = [Identity(**each["site"]) for each in earlier if each.get("site")]
        here = not sites or any(map(Identity(**own["site"]).is_same_site, sites))
        return here and all(_same_purpose(each, own) for each in earlier)

    tried: Iterator[str] = chain(names, (f"{names[-1]}-{number}" for number in count(2)))
    return _valid(next(name for name in tried if is_ours(registered_as(client, name))))


def _valid(name: str) -> str:
    name = re.sub(r"[^\w-]+", "_", name)
    return name if len(name) <= 200 else f"{name[:180]}{name[-20:]}"


def _logged(client: MlflowClient, run: RunInfo, folder: Path, name: str) -> Any:
    """The run's logged model. One that an earlier attempt has begun is completed."""
    begun = client.search_logged_models([run.experiment_id], f"source_run_id = '{run.run_id}'")
    logged = begun[0] if begun else once(client.create_logged_model, run.experiment_id, name, run.run_id)
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "model"))
        described = Model.load(copy)
        described.run_id, described.model_id = run.run_id, logged.model_id
        described.save(copy / "MLmodel")
        client.log_model_artifacts(logged.model_id, str(copy))
    client.finalize_logged_model(logged.model_id, "READY")
    if not getattr(client.get_run(run.run_id).outputs, "model_outputs", None):
        once(client.log_outputs, run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    return logged
