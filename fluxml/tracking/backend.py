"""`mlflow run --backend ray`: an MLflow project as a Ray job."""

import os
import signal
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import click
from mlflow import MlflowClient, projects
from mlflow.entities import RunTag
from mlflow.exceptions import ExecutionException
from mlflow.projects.backend.abstract_backend import AbstractBackend
from mlflow.projects.submitted_run import SubmittedRun
from mlflow.projects.utils import fetch_and_validate_project, get_or_create_run, load_project
from pydantic import Field

from fluxml.errors import InputError
from fluxml.execution.jobs import PACKAGE_BYTES, Cluster, RayJob
from fluxml.passwords import holds_password
from fluxml.settings import Settings
from fluxml.system.hosts import is_loopback
from fluxml.system.result_folder import result_folder
from fluxml.tracking.experiments import end_abandoned
from fluxml.tracking.shipping import COMMAND, FOLDER, Parcel
from fluxml.tracking.store import SQLITE

# MLflow adds these to the user's configuration.
MLFLOWS_KEYS = {
    projects.PROJECT_ENV_MANAGER,
    projects.PROJECT_SYNCHRONOUS,
    projects.PROJECT_DOCKER_ARGS,
    projects.PROJECT_STORAGE_DIR,
    projects.PROJECT_BUILD_IMAGE,
    projects.PROJECT_DOCKER_AUTH,
}
NEVER_SHIPPED = ["mlflow.db*", "mlruns", "mlartifacts", "/results", "/sweeps", ".fluxml-*", ".venv*", ".env"]
# A checkout's own package would be imported in place of the copy that is shipped as a module.
NEVER_SHIPPED += ["/fluxml"]


class ClusterConfig(Settings):
    """The keys of --backend-config. `tracking_uri` is the tracking server's address as the cluster sees it."""

    address: str = Field("http://127.0.0.1:8265", pattern=r"^https?://")
    tracking_uri: str | None = None
    runtime_env: dict[str, Any] = {}


@dataclass
class RayRun(SubmittedRun):
    """`out` is the folder to which the run's results are fetched."""

    job: RayJob
    client: MlflowClient
    id: str
    out: Path | None
    exit_status: int | None = None

    @property
    def run_id(self) -> str:
        return self.id

    def wait(self) -> bool:
        if self.exit_status is None:
            self.exit_status = self.job.follow(lambda text: print(text, end="", flush=True))
            end_abandoned(self.client, self.id, "FAILED" if self.exit_status else "FINISHED")
            if self.out and not self.exit_status:
                with result_folder(self.out, "") as folder:
                    folder.write(lambda stage: self.client.download_artifacts(self.id, "", str(stage)))
                print(folder.trouble or f"The results were fetched to {self.out}.")
        return self.exit_status == 0

    def get_status(self) -> str:
        status = self.job.exit_status()
        if status is None:
            return "RUNNING"
        return "FAILED" if status else "FINISHED"

    def cancel(self) -> None:
        try:
            self.job.stop()
        finally:
            end_abandoned(self.client, self.id, "KILLED")


class RayBackend(AbstractBackend):
    def run(
        self,
        project_uri: str,
        entry_point: str,
        params: dict[str, Any] | None,
        version: str | None,
        backend_config: dict[str, Any],
        tracking_uri: str,
        experiment_id: str,
    ) -> RayRun:
        """From Python, this returns once the job is submitted.

        MLflow's command line would then exit, so there it waits, and exits with the job's status.
        """
        arguments = (
            project_uri,
            entry_point,
            params or {},
            version,
            backend_config,
            tracking_uri,
            experiment_id,
        )
        command_line = click.get_current_context(silent=True)
        if command_line is None or getattr(command_line.command.callback, "__module__", "") != "mlflow.cli":
            try:
                return _submit(*arguments, None)
            except InputError as error:
                raise ExecutionException(str(error)) from None
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            submitted = _submit(*arguments, command_line.params.get("run_name"))
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)
        try:
            if not submitted.wait():
                sys.exit(submitted.exit_status)
        except KeyboardInterrupt:
            print("Stopping the Ray job.", file=sys.stderr)
            submitted.cancel()
            sys.exit(128 + signal.SIGINT)
        return submitted


def _submit(
    uri: str,
    entry_point: str,
    params: dict[str, Any],
    version: str | None,
    backend_config: Mapping[str, Any],
    tracking_uri: str,
    experiment_id: str,
    run_name: str | None,
) -> RayRun:
    for name, value in params.items():
        if holds_password(str(value)):
            raise InputError(
                f"The parameter '{name}' holds a password, and MLflow would log it. Set PGPASSWORD on the head node."
            )
    given = {key: value for key, value in backend_config.items() if key not in MLFLOWS_KEYS}
    config = ClusterConfig.parse(given, "backend-config")
    folder = Path(fetch_and_validate_project(uri, version, entry_point, params))
    project = load_project(str(folder))
    declared = project.get_entry_point(entry_point).parameters
    parcel = Parcel.of(declared, params)
    _check_parcel(parcel)
    out = Path(params.get(FOLDER, "."), params["out"]) if FOLDER in declared and params.get("out") else None
    if out:
        with result_folder(out, "", parcel.files.values()):
            pass  # a folder that cannot take the results is refused before the job
    if tracking_uri.startswith(SQLITE):
        tracking_uri = f"{SQLITE}{Path(tracking_uri.removeprefix(SQLITE)).resolve()}"
    cluster = Cluster(config.address)
    client = MlflowClient(tracking_uri)
    if cluster.is_remote():
        _check_reachable(
            config.tracking_uri or tracking_uri, client.get_experiment(experiment_id).artifact_location
        )
    jobs = cluster.client()

    run_id = get_or_create_run(
        None, uri, experiment_id, str(folder), version, entry_point, params
    ).info.run_id
    submitted = RayRun(RayJob(jobs, f"mlflow-{run_id}"), client, run_id, out)
    environment = {
        "MLFLOW_RUN_ID": run_id,
        "MLFLOW_EXPERIMENT_ID": str(experiment_id),
        "MLFLOW_TRACKING_URI": config.tracking_uri or tracking_uri,
        "FLUXML_ADDRESS": "auto",
    }
    # A project whose environment file lies above it is part of a larger tree, and travels with that.
    root = Path(os.path.commonpath([folder, os.path.normpath(project.env_config_path or folder)]))
    try:
        tags = {"mlflow.project.backend": "ray", "fluxml.ray_job": submitted.job.id}
        if run_name:
            tags["mlflow.runName"] = run_name
        client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])
        with TemporaryDirectory() as stage:
            packages = parcel.write(
                Path(stage), folder.relative_to(root).as_posix(), entry_point, environment
            )
            theirs = config.runtime_env
            ours = {
                "working_dir": str(root),
                "py_modules": [*theirs.get("py_modules", []), *packages],
                "excludes": [*theirs.get("excludes", []), *NEVER_SHIPPED],
            }
            submitted.job.submit(COMMAND, theirs | ours)
    except KeyboardInterrupt:
        submitted.cancel()
        raise
    except Exception:
        end_abandoned(client, run_id, "FAILED")
        raise
    return submitted


def _check_parcel(parcel: Parcel) -> None:
    if parcel.size > PACKAGE_BYTES:
        raise InputError(
            f"The input files hold {parcel.size / 2**20:,.0f} MiB, and a Ray job can carry {PACKAGE_BYTES // 2**20}. "
            "Copy them to the head node, and give their path there."
        )
    storage = str(parcel.parameters.get("storage", "")).removeprefix(SQLITE)
    if storage and "://" not in storage and not storage.startswith(("/", "~")):
        raise InputError(
            f"The storage '{storage}' would lie in the job's folder, and be deleted with it. Give an absolute "
            "path on the head node, or a database's URL."
        )


def _check_reachable(tracking_uri: str, artifact_location: str) -> None:
    """Refuse a store that exists on this machine only."""
    store = urlsplit(tracking_uri)
    remedy = "Set MLFLOW_TRACKING_URI to an MLflow server that the cluster can reach"
    if tracking_uri != "databricks" and (not store.hostname or is_loopback(store.hostname)):
        shown = (
            store._replace(netloc=store.netloc.rpartition("@")[2]).geturl() if store.netloc else tracking_uri
        )
        raise InputError(
            f"The Ray cluster is on another machine, and cannot reach the tracking store {shown}. {remedy}; "
            "if it knows the server by another address, give that as 'tracking_uri' in the backend's configuration."
        )
    if urlsplit(artifact_location).scheme in ("", "file"):
        raise InputError(
            f"The Ray cluster is on another machine, and cannot reach the experiment's artifacts in "
            f"{artifact_location}. {remedy} and that serves artifacts, and use a new experiment."
        )
