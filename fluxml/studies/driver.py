"""The one path that every command takes, from the command line, from `mlflow run` and from Python.

    read → prepare → hold the folder → start the run → compute → write → replace the old results → send → register

Without tracking it is the same path, with no run, no checkpoints and, unless one is named, no folder.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib

from fluxml.errors import StorageError
from fluxml.execution.executor import Executor
from fluxml.execution.local import or_local
from fluxml.execution.progress import Progress, silent
from fluxml.models.threads import thread_limit
from fluxml.sources.opening import Source
from fluxml.studies.command import AnyCommand, Command, Context, Finished, Input, Results
from fluxml.studies.each import EachSeries, Leaderboard
from fluxml.studies.jobs import Copy, Job, Part, Single, local_model, write_summary
from fluxml.studies.workspace import Workspace, open_workspace
from fluxml.system.folders import MODEL, SUMMARY
from fluxml.system.result_folder import ResultFolder, read_summary, result_folder, update_summary
from fluxml.tracking.connection import Connection
from fluxml.tracking.entries import safe_key
from fluxml.tracking.naming import check_claim
from fluxml.tracking.settling import confirmed
from fluxml.tracking.tracker import Tracker, project_run

Place = str | Path | None


def drive(
    command: Command[Any, Any, Results],
    source: Source = (),
    out: Place = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Finished[Results]:
    """Carry out a command on its data. With `track`, the results go to `out` or ./results, and the run to MLflow."""
    started = time.perf_counter()
    with _services(out, executor, progress, track) as (context, store):
        progress("data", 0, 1)
        job = Single(command, command.read(source, progress), context, started)
        progress("data", 1, 1)
        if store is None:
            return _carry_through(command, job, context, None)
        if claim := command.claim(job.prepared):
            check_claim(store, *claim)
        earlier = command.earlier_results(job.prepared)
        tracked = earlier and confirmed(store, earlier, command.registration(job.prepared))
        if not (earlier and tracked):
            return _carry_through(command, job, context, store)
        if project_run() or (out and Path(out).resolve() != earlier):
            return _carry_through(
                command, Copy(job, earlier, tracked.summary, tracked.metrics), context, store
            )
        return Finished(None, earlier, tracked.summary)


def drive_each(
    command: AnyCommand,
    source: Source = (),
    out: Place = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    track: bool = True,
) -> Finished[Leaderboard]:
    """The same for every series by itself. Each gets a subfolder and a child run, and all together a leaderboard."""
    with _services(out, executor, progress, track) as (context, store):
        job = EachSeries(command, source)
        if store:
            job.check_claims(store, context)
        return _carry_through(command, job, context, store)


def save(command: Command[Any, Any, Results], data: Input, results: Results, out: str | Path) -> Path:
    """Write results that were computed without a folder. Nothing is tracked."""
    started = time.perf_counter()
    inputs = [*data.files, *command.other_inputs]
    with (
        _services(out, None, silent, track=False) as (context, _),
        result_folder(out, "", inputs, [SUMMARY, *command.outputs]) as folder,
    ):

        def write(stage: Path) -> None:
            write_summary(stage, folder.path, command.write(results, stage, context), data.digest(), started)

        folder.write(write)
        _commit(folder, [Part("")])
    if folder.trouble:
        raise StorageError(folder.trouble)
    return folder.path


@contextmanager
def _services(
    out: Place, executor: Executor | None, progress: Progress, track: bool
) -> Iterator[tuple[Context, Connection | None]]:
    with ExitStack() as held:
        held.enter_context(thread_limit(1))
        executor = held.enter_context(or_local(executor))
        store = held.enter_context(Connection()) if track else None
        yield Context(executor, progress, is_tracked=track, out=Path(out) if out else None, held=held), store


def _carry_through(
    command: AnyCommand, job: Job, context: Context, store: Connection | None
) -> Finished[Any]:
    """A run that could not write to its own folder fails, though its results are kept elsewhere."""
    folder = tracker = None
    workspace = Workspace(None, "")
    with ExitStack() as stack:
        if store or context.out:
            inputs = [*job.inputs, *command.other_inputs]
            folder = stack.enter_context(
                result_folder(context.out, safe_key(command.name), inputs, job.outputs)
            )
        if store:
            settings = command.settings.model_dump(mode="json", exclude=command.incidental)
            workspace = stack.enter_context(
                open_workspace(joblib.hash([command.name, settings, job.data_key]))
            )
            tracker = Tracker(store)
            run = stack.enter_context(tracker.run(command.name, job.title))
            context = replace(context, run=run, checkpoints=workspace.folder)
        results, parts = job.carry_out(context, folder, workspace)
        if folder is None:
            return Finished(results)
        _commit(folder, parts)
        if tracker:
            _hand_over(tracker, folder, parts)
        if folder.trouble:
            raise StorageError(folder.trouble)
    finished = Finished(results, folder.path, read_summary(folder.path))
    if tracker is None:
        return finished
    settled = tracker.settled
    return replace(finished, unsent=settled.unsent, notes=settled.notes, registered=settled.registered)


def _commit(folder: ResultFolder, parts: list[Part]) -> None:
    folder.commit()
    for part in parts if folder.trouble else []:
        place = folder.path / part.subfolder
        if (place / MODEL).is_dir():
            update_summary(place, read_summary(place) | {"model_uri": local_model(place)})


def _hand_over(tracker: Tracker, folder: ResultFolder, parts: list[Part]) -> None:
    names: dict[str, list[str]] = {part.subfolder: [] for part in parts}
    for name in folder.names:
        subfolder, _, rest = name.partition("/")
        if subfolder in names:
            names[subfolder].append(rest)
        else:
            names[""].append(name)
    for part in parts:
        registration = None if folder.trouble else part.registration
        tracker.hand_over(
            part.run, folder.path / part.subfolder, names[part.subfolder], registration, part.table
        )
