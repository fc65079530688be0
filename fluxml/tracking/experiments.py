"""Finding experiments and runs in the store."""

from typing import TYPE_CHECKING

from fluxml.errors import InputError
from fluxml.tracking.artifacts import has_moved, own_artifacts
from fluxml.tracking.events import PARENT
from fluxml.tracking.store import pages

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run


def experiment_id(client: "MlflowClient", name: str) -> str:
    """If another process makes it in the same moment, this fails, and finds it at the next attempt."""
    found = client.get_experiment_by_name(name)
    if found and found.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment '{name}' was deleted. Restore it with 'mlflow experiments restore -x "
            f"{found.experiment_id}'"
        )
    if found and not has_moved(found.artifact_location):
        return found.experiment_id
    if found:  # MLflow cannot change where an experiment's files go, and would make the old folder again
        client.rename_experiment(
            found.experiment_id, f"{name} ({found.experiment_id}, before its folder moved)"
        )
    artifacts = own_artifacts()
    return client.create_experiment(name, artifacts.as_uri() if artifacts else None)


def find_runs(client: "MlflowClient", experiment_ids: list[str], condition: str) -> "list[Run]":
    return pages(lambda page_token: client.search_runs(experiment_ids, condition, page_token=page_token))


def end_abandoned(client: "MlflowClient", run_id: str, status: str) -> None:
    """End a run and its children, where a process that is gone has left them running."""
    run = client.get_run(run_id)
    children = find_runs(
        client, [run.info.experiment_id], f"tags.{PARENT} = '{run_id}' and status = 'RUNNING'"
    )
    for each in [*children, run]:
        if each.info.status == "RUNNING":
            client.set_terminated(each.info.run_id, status)
