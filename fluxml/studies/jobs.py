"""The work that the driver carries through: one command on one table, or a copy of what it has made before."""

import platform
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import joblib

import fluxml
from fluxml.data.table import Table
from fluxml.studies.command import AnyCommand, Context, Input
from fluxml.studies.workspace import Workspace
from fluxml.system.folders import MODEL, SUMMARY, copy_files
from fluxml.system.replacing import run_files
from fluxml.system.result_folder import ResultFolder, summary_text
from fluxml.system.versions import code_digest, versions
from fluxml.tracking.handover import Registration
from fluxml.tracking.parked import parked


class Part(NamedTuple):
    """The results of one run, in a subfolder or else in the folder itself. `table` is the parked data for the gate."""

    run: str
    subfolder: str = ""
    registration: Registration | None = None
    table: bytes = b""


class Job(Protocol):
    title: str  # of the run
    inputs: Sequence[Path]
    outputs: list[str]
    data_key: str  # the same for the same data, so that the job finds its workspace again

    def carry_out(
        self, context: Context, folder: ResultFolder | None, workspace: Workspace
    ) -> tuple[Any, list[Part]]:
        """Compute the results and write them, if there is a folder. Returns them, and what is to be tracked."""


class Single:
    """Making one prepares the command, and so refuses bad input."""

    def __init__(self, command: AnyCommand, data: Input, context: Context, started: float) -> None:
        self.command = command
        self.data = data
        self.started = started
        self.prepared = command.prepare(data, context)
        self.title = command.title(data, self.prepared)
        self.inputs: Sequence[Path] = data.files
        self.outputs = [SUMMARY, *command.outputs]
        self.data_key = data.digest()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that the results depend on."""
        sites = self.data.sites.to_json() if isinstance(self.data, Table) else ""
        own = self.command.fingerprint(self.prepared)
        code = code_digest(type(self.command))
        return joblib.hash(
            [self.command.settings.model_dump_json(), self.data.name, self.data_key, sites, own, code]
        )

    def carry_out(
        self, context: Context, folder: ResultFolder | None, workspace: Workspace
    ) -> tuple[Any, list[Part]]:
        results = self.command.compute(self.prepared, context)
        if folder:
            folder.write(lambda stage: self.write(results, stage, folder.path, context))
        return results, [self.part(context.run.key, workspace.token)] if context.is_tracked else []

    def write(self, results: Any, stage: Path, home: Path, context: Context) -> None:
        """`home` is where the files will be once they are complete."""
        write_summary(stage, home, self.command.write(results, stage, context), self.data_key, self.started)

    def part(self, run: str, token: str, series: str = "") -> Part:
        registration = self.command.registration(self.prepared, series)
        if registration is None:
            return Part(run)
        key = registration.key or joblib.hash([token, self.fingerprint])
        table = self.command.compared_on(self.prepared)
        parked_table = b"" if table is None else parked(table)
        return Part(run, "", replace(registration, key=key, series=series), parked_table)


class Copy:
    """The results in the folder `earlier` once more, under a run of their own. Their model is already registered.

    `summary` has the aliases that the model has now, and `metrics` are those of the earlier run.
    """

    def __init__(
        self, job: Single, earlier: Path, summary: dict[str, Any], metrics: dict[str, float]
    ) -> None:
        self.earlier = earlier
        self.summary = summary
        self.metrics = metrics
        self.title = job.title
        self.inputs = job.inputs
        self.outputs = job.outputs
        self.data_key = job.data_key

    def carry_out(
        self, context: Context, folder: ResultFolder | None, workspace: Workspace
    ) -> tuple[Any, list[Part]]:
        assert folder

        def write(stage: Path) -> None:
            copy_files(self.earlier, run_files(self.earlier), stage)
            (stage / SUMMARY).write_text(summary_text(self.summary), encoding="utf-8")

        folder.write(write)
        note = " ".join(self.summary["verdict"])
        tags = {"fluxml.copy_of": self.summary["run_id"], "mlflow.note.content": note}
        context.run.log(metrics=self.metrics, tags=tags)
        return None, [Part(context.run.key)]


def write_summary(stage: Path, home: Path, content: Mapping[str, Any], digest: str, started: float) -> None:
    """The store's part of it is added once the run has arrived. `key` tells it from a later run's in the same folder."""
    summary: dict[str, Any] = {"run_id": None, "run_url": None}
    if (stage / MODEL).is_dir():
        summary |= {"model_uri": local_model(home), "model_name": None, "aliases": []}
    summary |= {
        **content,
        "timings": {"total": round(time.perf_counter() - started, 2), **content.get("timings", {})},
        "data_digest": digest,
        "versions": {"fluxml": fluxml.__version__, "python": platform.python_version(), **versions()},
        "key": uuid.uuid4().hex,
    }
    (stage / SUMMARY).write_text(summary_text(summary), encoding="utf-8")


def local_model(folder: Path) -> str:
    """The address of a model that has not been registered."""
    return str(folder.absolute() / MODEL)
