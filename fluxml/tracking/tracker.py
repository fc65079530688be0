"""One command's tracking: its outbox, its run, and at its end all that is still to be sent or registered."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fluxml.system.folders import MODEL, SUMMARY
from fluxml.system.result_folder import read_summary
from fluxml.tracking.connection import Connection
from fluxml.tracking.entries import entries, now
from fluxml.tracking.events import Event, LogFile, Start
from fluxml.tracking.handover import Handover, Registration
from fluxml.tracking.origin import origin_tags
from fluxml.tracking.outbox import Outbox
from fluxml.tracking.runs import Run, started_run
from fluxml.tracking.settling import Settled, settle_own

_used_project_runs: set[str] = set()


def project_run() -> str | None:
    """The run that `mlflow run` has made for this process, unless an earlier command has used it."""
    run_id = os.environ.get("MLFLOW_RUN_ID")
    return None if run_id in _used_project_runs else run_id


class Tracker:
    """`settled` is filled in when the run has ended."""

    def __init__(self, store: Connection) -> None:
        self.store = store
        self.settled = Settled()
        self._outbox = Outbox()

    @contextmanager
    def run(self, experiment: str, name: str) -> Iterator[Run]:
        """A new run, or the one that `mlflow run` has made. The block's end waits until all of it has been sent."""
        start = Start(
            self._outbox.id,
            name,
            now(),
            entries(tags=origin_tags())["tags"],
            run_id=project_run(),
            experiment_id=os.environ.get("MLFLOW_EXPERIMENT_ID"),
            experiment=os.environ.get("MLFLOW_EXPERIMENT_NAME", experiment),
        )
        if start.run_id:
            _used_project_runs.add(start.run_id)
        try:
            self.store.begin(self._outbox.folder, fresh=True)
            try:
                with started_run(self._send, start) as run:
                    yield run
            except BaseException:
                with suppress(Exception):  # it is the first failure that the user must hear of
                    settle_own(self.store, self._outbox, with_earlier=False)
                raise
            self.settled = settle_own(self.store, self._outbox, with_earlier=True)
        finally:
            self._outbox.close()

    def hand_over(
        self, run: str, folder: Path, names: list[str], registration: Registration | None, table: bytes = b""
    ) -> None:
        """Log a run's files. Once it has FINISHED in the store, its model is registered and its summary completed."""
        folder = folder.absolute()
        kept = str(self._outbox.keep(folder, names) or folder)
        for name in names:
            if name != SUMMARY and not name.startswith(f"{MODEL}/"):
                self._send(LogFile(run, kept, name))
        held = self._outbox.hold(table) if table else ""
        self._outbox.add([Handover(run, str(folder), kept, read_summary(folder)["key"], registration, held)])

    def _send(self, event: Event) -> None:
        self._outbox.add([event])
        self.store.send(event)
