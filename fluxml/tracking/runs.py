"""Tracking as a command sees it: runs whose every call returns at once.

A call becomes an event, which goes into the outbox on disk and to a process that sends it to the store.
So nothing here waits for the store, fails with it, or imports mlflow.
"""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fluxml.errors import InputError
from fluxml.system.folders import MODEL, SUMMARY, ResultFolder
from fluxml.system.process import thread_variables
from fluxml.tracking.entries import entries, now
from fluxml.tracking.origin import origin_tags
from fluxml.tracking.outbox import Event, Outbox, left_behind, lines
from fluxml.tracking.store import tracking_uri

SWEEP, TRIAL = "fluxml.sweep_id", "fluxml.trial"
CHECK_SECONDS = 20


def start_sender(*arguments: str) -> "subprocess.Popen[str]":
    """It has a session of its own, so that it can still end the runs when a signal has ended this process."""
    environment = {
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
        **os.environ,
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # at once; it is the sender that waits
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
        "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
        "MLFLOW_TRACKING_URI": tracking_uri(),
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        **thread_variables(1),
    }
    command = [sys.executable, "-P", "-m", "fluxml.tracking.sender", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes)  # type: ignore[call-overload]


def outcome_of(sender: "subprocess.Popen[str]", text: str = "", seconds: float | None = None) -> str:
    """Why the sender gave up, or nothing."""
    reason = sender.communicate(text, seconds)[0].strip()
    return reason or (
        f"the sending process ended with status {sender.returncode}" if sender.returncode else ""
    )


class Recording:
    """Events that are kept, for another process to send."""

    trouble = ""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def send(self, *events: Event) -> None:
        self.events += events

    def keep(self, folder: Path, names: list[str]) -> Path:
        raise NotImplementedError("the process that has the outbox logs the files")


class Channel:
    """One command's way to the store. `trouble` says what did not arrive, once the channel is closed."""

    def __init__(self) -> None:
        self.outbox, self.trouble = Outbox(), ""
        self._sender = start_sender("follow", str(self.outbox.folder or ""))

    def send(self, *events: Event) -> None:
        self.outbox.add(list(events))
        with suppress(OSError):  # a sender that has died is replaced at the end
            assert self._sender.stdin
            self._sender.stdin.write(lines(events))
            self._sender.stdin.flush()

    def keep(self, folder: Path, names: list[str]) -> Path:
        return self.outbox.keep(folder, names)

    def close(self) -> None:
        delivered = False
        try:
            reason = outcome_of(self._sender)
            if self._sender.returncode < 0:
                reason = outcome_of(
                    start_sender("resume", str(self.outbox.folder or "")), lines(self.outbox.events)
                )
            delivered = not reason
            remedy = (
                "Once that is mended, 'fluxml sync' sends the rest." if self.outbox.folder else "It is lost."
            )
            self.trouble = reason and f"Not everything has reached the tracking store: {reason}. {remedy}"
        finally:
            self.outbox.close(delivered)


@dataclass(frozen=True)
class Registration:
    """The model in a result folder is registered under the first of `names` that no other site has taken.

    `shared` means that the user has named it, for any site. A `key` is registered only once.
    `table` is the study's data, parked, on whose newest rows the model is compared with the champion.
    """

    names: list[str]
    shared: bool
    champion: bool
    key: str = ""
    table: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class Run:
    """`key` stands for the run until the store has given it an id."""

    channel: Channel | Recording
    key: str
    _after_end: list[Event] = field(default_factory=list)

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.channel.send(self._event("log", **entries(params, metrics, curves, tags)))

    def log_data(self, name: str, digest: str, **details: Any) -> None:
        """`details` are the further arguments of `Delivery.log_data`."""
        self.channel.send(self._event("log_data", name=name[:400], digest=digest, **details))

    def log_folder(self, folder: ResultFolder, registration: Registration | None = None) -> None:
        """Log the results. The model is registered, and an alias moved, only after the run has FINISHED."""
        kept = self.channel.keep(folder.path, folder.names)
        names = [name for name in folder.names if name != SUMMARY and not name.startswith(f"{MODEL}/")]
        summary = self._event("log_summary", kept=str(kept), folder=str(folder.path.absolute()))
        summaries = [summary] if SUMMARY in folder.names else []
        self.channel.send(
            *summaries, *(self._event("log_file", folder=str(kept), name=name) for name in names)
        )
        if registration:
            assert isinstance(self.channel, Channel)
            arguments = vars(registration) | {"table": self.channel.outbox.hold(registration.table)}
            self._after_end.extend([self._event("register", model=str(kept / MODEL), **arguments), summary])

    def continue_sweep(self, sweep: str) -> None:
        """Take over the trials of the sweep's earlier runs, so that each is in the store once."""
        self.channel.send(self._event("continue_sweep", sweep=sweep))

    @contextmanager
    def child(
        self, name: str, seconds: float = 0, tags: Mapping[str, str] | None = None, key: str = ""
    ) -> Iterator["Run"]:
        """A child run, for work that began `seconds` ago."""
        child = Run(self.channel, key or uuid.uuid4().hex)
        with child.lasting(name, seconds, tags, parent=self.key):
            yield child

    def fail(self) -> None:
        """Make this run end as FAILED, without an error."""
        self._after_end.append({"do": "fail"})

    @contextmanager
    def lasting(
        self, name: str, seconds: float, tags: Mapping[str, str] | None, **where: Any
    ) -> Iterator[None]:
        started = now() - int(1000 * seconds)
        self.channel.send(
            self._event("start", name=name, time=started, tags=entries(tags=tags)["tags"], **where)
        )
        status = "FAILED"
        try:
            yield
            status = "FAILED" if {"do": "fail"} in self._after_end else "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            after = self._after_end if status == "FINISHED" else []
            self.channel.send(self._event("end", status=status, time=now()), *after)

    def _event(self, do: str, **arguments: Any) -> Event:
        return {"do": do, "run": self.key, **arguments}


def is_project_run() -> bool:
    """Whether `mlflow run` has made a run for this process."""
    return "MLFLOW_RUN_ID" in os.environ


@contextmanager
def parent_run(experiment: str, name: str, tags: Mapping[str, str] | None = None) -> Iterator[Run]:
    """A new run, or the one that `mlflow run` has made. The block's end waits until all of it has been sent."""
    where = {
        "run_id": os.environ.pop("MLFLOW_RUN_ID", None),
        "experiment_id": os.environ.get("MLFLOW_EXPERIMENT_ID"),
        "experiment": os.environ.get("MLFLOW_EXPERIMENT_NAME", experiment),
    }
    channel = Channel()
    run = Run(channel, channel.outbox.id)
    try:
        with run.lasting(name, 0, origin_tags() | dict(tags or {}), **where):
            yield run
    finally:
        channel.close()


def check_name(name: str, targets: list[str], task: str) -> None:
    """Refuse a registered name that predicts something else. A store that does not answer refuses it later."""
    sender = start_sender("check", name, task, *targets)
    try:
        reason = outcome_of(sender, seconds=CHECK_SECONDS)
    except subprocess.TimeoutExpired:
        sender.kill()
        sender.communicate()
        return
    if sender.returncode == 2:
        raise InputError(reason)


def sync(folders: Sequence[Path] = ()) -> tuple[int, str]:
    """Send these outboxes, or all that were left for the present store. Returns their number, and any trouble."""
    folders = list(folders or left_behind())
    return len(folders), outcome_of(start_sender("sync", *map(str, folders))) if folders else ""
