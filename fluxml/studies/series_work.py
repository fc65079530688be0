"""One series' share of `--each`: the order that a worker gets, the work, and where its outcome is kept for resuming."""

import pickle
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import joblib
import pandas as pd

from fluxml.data.table import Table
from fluxml.errors import InputError
from fluxml.execution.executor import Executor
from fluxml.sources.series import SeriesSources
from fluxml.studies.command import AnyCommand, Context
from fluxml.studies.jobs import Part, Single
from fluxml.system.folders import files_in
from fluxml.tracking.events import Event
from fluxml.tracking.runs import Run


class Setting(NamedTuple):
    """What all series share. `workers` is given where they take turns in the driver's process."""

    command: AnyCommand
    workers: Executor | None
    writes: bool
    is_tracked: bool
    token: str


class Order(NamedTuple):
    """`known` is the fingerprint of the series' results, if a command that was killed has left any."""

    table: Table | Exception
    known: str = ""


@dataclass(frozen=True)
class Done:
    fingerprint: str
    entries: pd.DataFrame
    files: dict[str, bytes]
    events: list[Event]
    part: Part
    seconds: float


def work_on_series(setting: Setting, order: Order) -> Done | None:
    """None if the known results are those that this work would give."""
    if isinstance(order.table, Exception):
        raise order.table
    started = time.perf_counter()
    events: list[Event] = []
    files = {}
    with ExitStack() as held:
        run = Run(events.append, "series") if setting.is_tracked else Run.untracked()
        context = Context(setting.workers or Executor(), run=run, is_tracked=setting.is_tracked, held=held)
        job = Single(setting.command, order.table, context, started)
        fingerprint = job.fingerprint if setting.is_tracked else ""
        if order.known and order.known == fingerprint:
            return None
        results = setting.command.compute(job.prepared, context)
        if setting.writes:
            scratch = Path(held.enter_context(TemporaryDirectory()))
            job.write(results, scratch, scratch, context)
            files = {name: (scratch / name).read_bytes() for name in files_in(scratch)}
        part = job.part(run.key, setting.token, order.table.name) if setting.is_tracked else Part(run.key)
        entries = setting.command.entries(results)
    return Done(fingerprint, entries, files, events, part, time.perf_counter() - started)


class Shelf:
    """The finished series in a workspace. Only the very code that wrote one reads it, so it needs no format version."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def known(self, name: str) -> str:
        if self.folder:
            with suppress(OSError):
                return self._file(name, "fingerprint").read_text()
        return ""

    def take(self, name: str) -> Done:
        return pickle.loads(self._file(name, "done").read_bytes())

    def put(self, name: str, done: Done) -> Done:
        """The fingerprint goes first and comes last, so that it never vouches for half a file."""
        if self.folder:
            with suppress(OSError):  # a full disk costs only the chance to resume
                self._file(name, "fingerprint").unlink(missing_ok=True)
                self._file(name, "done").write_bytes(pickle.dumps(done))
                self._file(name, "fingerprint").write_text(done.fingerprint)
        return done

    def _file(self, name: str, kind: str) -> Path:
        assert self.folder
        return self.folder / f"{joblib.hash(name)}.{kind}"


@dataclass(frozen=True)
class Orders(Sequence[Order]):
    """A series is read when its order is asked for."""

    sources: SeriesSources
    shelf: Shelf

    def __len__(self) -> int:
        return len(self.sources.names)

    def __getitem__(self, number: Any) -> Any:
        name = self.sources.names[number]
        try:
            return Order(self.sources.table(name), self.shelf.known(name))
        except InputError as refusal:
            return Order(refusal)
