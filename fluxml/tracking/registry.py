"""Registering a model folder: its name, its version and, last, its aliases."""

import json
import re
import shutil
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient, get_registry_uri
from mlflow.entities import LoggedModelOutput, Metric, RunData, RunInfo
from mlflow.exceptions import MlflowException
from mlflow.models import Model

from fluxml.data.identity import Identity
from fluxml.errors import InputError
from fluxml.tracking.champions import CHALLENGER, CHAMPION, Registered
from fluxml.tracking.entries import entries
from fluxml.tracking.parked import unparked
from fluxml.tracking.store import once

KEY = "fluxml.key"
TAGGED_SCORES = ["test_r2", "test_rmse", "test_mae", "test_coverage", "test_objective"]

Metadata = dict[str, Any]


def register(
    client: MlflowClient,
    run: RunInfo,
    folder: Path,
    names: list[str],
    shared: bool,
    champion: bool,
    key: str,
    table: str,
) -> dict[str, Any]:
    """The new version is the challenger. It is also the champion if there is none, or if asked and it is not worse.

    `table` is the file of the study's parked data. Returns what a run's summary says of the version.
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
        data = client.get_run(run.run_id).data
        card = json.loads((folder / "card.json").read_bytes()) if (folder / "card.json").exists() else {}
        logged = _logged(client, run, folder, name, card.get("params", {}))
        version = once(
            client.create_model_version,
            name,
            logged.model_uri,
            run.run_id,
            {KEY: key} | _version_tags(data, card, own),
            description=data.tags.get("mlflow.note.content", "")[:4000],
            model_id=logged.model_id,
        )
    number, told = str(version.version), {}
    if version.run_id == run.run_id:
        client.set_registered_model_alias(name, CHALLENGER, number)
        model = Registered.find(client, name)
        if model.aliases.get(CHAMPION, number) == number:
            model.crown(number)
        elif own.get("task") != "fill":  # a filler comes with no rows to be compared on
            told["comparison"] = _gate(model, number, table, champion)
    aliases = sorted(client.get_model_version(name, number).aliases)
    return {"model_uri": f"models:/{name}/{number}", "model_name": name, "aliases": aliases} | told


def _gate(model: Registered, number: str, table: str, wanted: bool) -> str:
    """Compare a new version with the champion, crown it if that is `wanted` and allowed, and say what happened."""
    if not (table and Path(table).exists()):
        allowed, outcome = False, "There was no room to keep the rows for a comparison with the champion."
    else:
        try:
            rows = unparked(Path(table).read_bytes())
            found = model.compare(number, lambda layout: rows)
            allowed, outcome = not found.is_worse, str(found)
        except InputError as reason:
            allowed, outcome = True, f"It could not be compared with the champion. {reason}"
    if wanted and allowed:
        model.crown(number)
    elif wanted:
        outcome += f" It was not made the champion; 'fluxml models promote {model.name} --force' does that."
    return outcome


def _version_tags(data: RunData, card: Metadata, own: Metadata) -> dict[str, str]:
    tags = {
        "model": data.tags.get("fluxml.best_model"),
        "task": own.get("task"),
        "targets": ", ".join(own.get("targets", [])),
        "seen_until": card.get("seen_until", "")[:10],
    }
    scores = {key: f"{data.metrics[key]:.4g}" for key in TAGGED_SCORES if key in data.metrics}
    return {key: value for key, value in tags.items() if value} | scores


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
    """In Unity Catalog, dots part the catalog, the schema and the model."""
    in_catalog = str(get_registry_uri()).startswith(("databricks-uc", "uc:"))
    name = re.sub(r"[^\w.-]+" if in_catalog else r"[^\w-]+", "_", name)
    return name if len(name) <= 200 else f"{name[:180]}{name[-20:]}"


def _logged(client: MlflowClient, run: RunInfo, folder: Path, name: str, params: dict[str, str]) -> Any:
    """The run's logged model. One that an earlier attempt has begun is completed."""
    begun = client.search_logged_models([run.experiment_id], f"source_run_id = '{run.run_id}'")
    values = entries(params)["params"]
    logged = (
        begun[0]
        if begun
        else once(
            client.create_logged_model, run.experiment_id, name.replace(".", "_"), run.run_id, params=values
        )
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
        described.run_id, described.model_id = run.run_id, logged.model_id
        described.save(copy / "MLmodel")
        client.log_model_artifacts(logged.model_id, str(copy))
    client.finalize_logged_model(logged.model_id, "READY")
    if not getattr(client.get_run(run.run_id).outputs, "model_outputs", None):
        once(client.log_outputs, run.run_id, [LoggedModelOutput(logged.model_id, 0)])
    return logged
