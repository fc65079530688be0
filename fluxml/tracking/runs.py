"""Tracking as a command sees it: runs whose every call becomes an event, and returns at once."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fluxml.tracking.entries import entries, now
from fluxml.tracking.events import ContinueSweep, End, Event, Log, LogData, Start, Status


class Run:
    """`send` takes the events. `key` stands for the run until the store has given it an id."""

    def __init__(self, send: Callable[[Event], None], key: str) -> None:
        self.send = send
        self.key = key
        self._failed = False

    @classmethod
    def untracked(cls) -> "Run":
        return cls(lambda event: None, "")

    def log(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float] | None = None,
        curves: Mapping[str, Sequence[float]] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.send(Log(self.key, **entries(params, metrics, curves, tags)))

    def log_data(
        self,
        name: str,
        digest: str,
        source: str = "",
        columns: Sequence[str] = (),
        rows: int = 0,
        use: str = "training",
    ) -> None:
        self.send(LogData(self.key, name[:400], digest, source, list(columns), rows, use))

    def continue_sweep(self, sweep: str) -> None:
        self.send(ContinueSweep(self.key, sweep))

    def replay(self, events: Sequence[Event], key: str) -> None:
        """Log, to this run and to new children, what was recorded for the run `key` and its children."""

        def own(recorded: str) -> str:
            return self.key if recorded == key else f"{self.key}-{recorded}"

        for event in events:
            if isinstance(event, Start) and event.parent:
                self.send(replace(event, run=own(event.run), parent=own(event.parent)))
            else:
                self.send(replace(event, run=own(event.run)))

    def fail(self) -> None:
        """Make this run end as FAILED, without an error."""
        self._failed = True

    @contextmanager
    def child(self, name: str, seconds: float = 0, tags: Mapping[str, str] | None = None) -> Iterator["Run"]:
        """A child run, for work that began `seconds` ago."""
        started = now() - int(1000 * seconds)
        start = Start(uuid.uuid4().hex, name, started, entries(tags=tags)["tags"], parent=self.key)
        with started_run(self.send, start) as child:
            yield child


@contextmanager
def started_run(send: Callable[[Event], None], start: Start) -> Iterator[Run]:
    """A run that lasts for the block, and ends as the block does."""
    run = Run(send, start.run)
    status: Status = "FAILED"
    send(start)
    try:
        yield run
        status = "FAILED" if run._failed else "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        send(End(run.key, status, now()))
