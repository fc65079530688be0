"""Parent and child runs that always end, with everything logged in batches."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, RunTag
from mlflow.exceptions import MlflowException

from fluxml.errors import InputError
from fluxml.tracking.bulk import database_of, insert_run
from fluxml.tracking.entries import Entries
from fluxml.tracking.store import SQLITE, connect, local_folder, tracking_uri

PARENT = "mlflow.parentRunId"
UI_ADDRESS = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class Run:
    client: MlflowClient
    id: str
    experiment_id: str

    @property
    def url(self) -> str:
        uri = tracking_uri()
        address = re.sub(r"//[^/]*@", "//", uri).rstrip("/") if uri.startswith("http") else UI_ADDRESS
        return f"{address}/#/experiments/{self.experiment_id}/runs/{self.id}?workflowType=machine_learning"

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.client.log_batch(self.id, *Entries.of(params, metrics, curves, tags))

    def log_data(self, name: str, digest: str) -> None:
        dataset = Dataset(name[:400], digest, "local", json.dumps({"uri": name}))
        self.client.log_inputs(self.id, [DatasetInput(dataset)])

    def log_folder(self, folder: Path) -> None:
        self.client.log_artifacts(self.id, str(folder))

    def add_child(self, name: str, seconds: float, entries: Entries, status: str = "FINISHED") -> "Run":
        """A child run for work that is done, and took `seconds`."""
        start = int((time.time() - seconds) * 1000)
        entries = entries._replace(tags=[RunTag(PARENT, self.id), *entries.tags])
        if store := database_of(self.client):
            return replace(self, id=insert_run(store, self.experiment_id, name, start, status, entries))
        tags = {tag.key: tag.value for tag in entries.tags}
        child = replace(self, id=self.client.create_run(self.experiment_id, start, tags, name).info.run_id)
        child.finish(entries._replace(tags=[]), status)
        return child

    def finish(self, entries: Entries, status: str) -> None:
        """A run whose logging is cut short ends as KILLED."""
        reached = "KILLED"
        try:
            self.client.log_batch(self.id, *entries)
            reached = status
        finally:
            self.client.set_terminated(self.id, reached)

    def end_abandoned(self, status: str) -> None:
        """End this run and its children, where a process that is gone has left them running."""
        children = find_runs(
            self.client, [self.experiment_id], f"tags.{PARENT} = '{self.id}' and status = 'RUNNING'"
        )
        for run in [*children, self.client.get_run(self.id)]:
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, status)

    @contextmanager
    def ending(self) -> Iterator["Run"]:
        status = "FAILED"
        try:
            yield self
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            self.client.set_terminated(self.id, status)


def find_runs(client: MlflowClient, experiment_ids: Sequence[str], condition: str) -> list[Any]:
    found: list[Any] = []
    token = None
    while True:
        page = client.search_runs(list(experiment_ids), condition, page_token=token)
        found += page
        if not (token := page.token):
            return found


@contextmanager
def parent_run(experiment: str, name: str, tags: Mapping[str, str] | None = None) -> Iterator[Run]:
    """A new run, or the one that `mlflow run` has made for this process."""
    client = connect()
    if given := os.environ.pop("MLFLOW_RUN_ID", None):
        info = client.get_run(given).info
        Run(client, given, info.experiment_id).log(tags=tags)
    else:
        info = client.create_run(
            _experiment_id(client, experiment), tags=dict(tags or {}), run_name=name
        ).info
    with Run(client, info.run_id, info.experiment_id).ending() as run:
        yield run


def _experiment_id(client: MlflowClient, name: str) -> str:
    if given := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return given
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", name)
    found = client.get_experiment_by_name(name)
    if found is None:
        artifacts = (local_folder() / "mlruns").as_uri() if tracking_uri().startswith(SQLITE) else None
        try:
            return client.create_experiment(name, artifacts)
        except MlflowException:  # another process may have just made it
            if (found := client.get_experiment_by_name(name)) is None:
                raise
    if found.lifecycle_stage != "active":
        raise InputError(
            f"The MLflow experiment '{name}' was deleted. Restore it with 'mlflow experiments restore -x "
            f"{found.experiment_id}', or set MLFLOW_EXPERIMENT_NAME to another name."
        )
    return found.experiment_id
