"""The process that sends events to the tracking store, and tries again until they have arrived.

    follow OUTBOX    the events on standard input, after those that earlier commands have left
    resume OUTBOX    the same, where another sender has been before
    sync OUTBOX...   only these outboxes
    check NAME TASK TARGET...
    fetch FOLDER     the model whose address is on standard input

If it gives up, it prints the reason and ends with status 1, or 2 for bad input.
"""

import json
import os
import sys
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NoReturn

from fluxml.errors import InputError
from fluxml.passwords import without_passwords
from fluxml.system.process import tune_process
from fluxml.tracking import outbox
from fluxml.tracking.entries import now
from fluxml.tracking.outbox import Event
from fluxml.tracking.store import SQLITE, connect, tracking_uri

# Seconds without progress, after the last event.
PATIENCE = float(os.environ.get("FLUXML_TRACKING_WAIT") or 60)
SHORT_PATIENCE = min(PATIENCE, 3)  # with a store that answers and refuses, or after an interruption
STALLED = PATIENCE + 60  # with one request
LONGEST_PAUSE = 3


class Queue:
    """One outbox's events that have yet to arrive. `closed` is set once no more will come."""

    def __init__(self, folder: Path | None, fresh: bool) -> None:
        self.folder, self.fresh = folder, fresh
        self.pending: deque[Event] = deque()
        self.news, self.closed = threading.Event(), threading.Event()
        self.interrupted, self.progress = False, time.monotonic()
        self._open: list[str] = []

    def take(self, event: Event) -> None:
        if event["do"] == "start":
            self._open.append(event["run"])
        elif event["do"] == "end":
            self._open.remove(event["run"])
            self.interrupted = event["status"] == "KILLED"
        self.pending.append(event)
        self.news.set()

    def close(self) -> None:
        """The runs that a dead command has left open end as KILLED."""
        for run in self._open[::-1]:
            self.take({"do": "end", "run": run, "status": "KILLED", "time": now()})
        self.progress = time.monotonic()
        self.closed.set()
        self.news.set()


def _listen(queue: Queue) -> None:
    for line in sys.stdin:
        if line.endswith("\n"):
            queue.take(json.loads(line))
    queue.close()


def _watch(queue: Queue) -> None:
    queue.closed.wait()
    while time.monotonic() - queue.progress < STALLED:
        time.sleep(1)
    _give_up("it does not answer")


def _give_up(reason: str, status: int = 1) -> NoReturn:
    with suppress(OSError):
        print(without_passwords(reason), flush=True)
    os._exit(status)


def _taken_over(folders: list[Path], locks: ExitStack) -> list[Queue]:
    """An outbox's own sender may outlive its command for a moment, and is waited for."""
    queues = []
    for folder in folders:
        with suppress(OSError):
            locks.enter_context(outbox.sending(folder, wait=30))
            queues.append(queue := Queue(folder, fresh=False))
            for event in outbox.read_events(folder):
                queue.take(event)
            queue.close()
    return queues


def deliver(own: Queue, earlier: list[Queue]) -> str:
    """Why `own` could not be sent, or nothing. An earlier queue that fails where `own` does not is left as it is."""
    from fluxml.tracking.delivery import Delivery, is_refusal, reason_of

    deliveries = {queue: Delivery(queue.fresh) for queue in [*earlier, own]}

    def attempt(queue: Queue) -> Exception | None:
        try:
            while queue.pending:
                deliveries[queue].apply(queue.pending[0])
                queue.pending.popleft()
                own.progress = time.monotonic()
        except Exception as failure:
            deliveries[queue].recover(list(queue.pending))
            return failure
        return None

    while True:
        own.news.clear()
        last = own.closed.is_set()
        for queue in list(earlier):
            if not attempt(queue) and queue.folder:
                outbox.discard(queue.folder)
                earlier.remove(queue)
        busy = bool(own.pending)
        if failure := attempt(own):
            brief = own.interrupted or is_refusal(failure) or tracking_uri().startswith(SQLITE)
            if last and time.monotonic() - own.progress > (SHORT_PATIENCE if brief else PATIENCE):
                return reason_of(failure)
            time.sleep(min(0.1 + (time.monotonic() - own.progress) / 5, LONGEST_PAUSE))
        elif last:
            if own.folder:
                outbox.discard(own.folder)
            return ""
        else:
            earlier = [] if busy else earlier
            own.news.wait()


def _follow(folder: str, fresh: bool, locks: ExitStack) -> str:
    own = Queue(Path(folder) if folder else None, fresh)
    for job in (_listen, _watch):
        threading.Thread(target=job, args=[own], daemon=True).start()
    earlier: list[Queue] = []
    with suppress(OSError, ValueError):  # neither a full disk nor a damaged outbox holds up this one
        if own.folder:
            locks.enter_context(outbox.sending(own.folder, wait=0))
        earlier = _taken_over([each for each in outbox.left_behind() if each != own.folder], locks)
    return deliver(own, earlier)


def _check(name: str, task: str, *targets: str) -> None:
    from fluxml.tracking.registry import check_purpose, registered_as

    try:
        earlier = registered_as(connect(), name)
    except Exception:
        return
    try:
        check_purpose(name, earlier, {"task": task, "targets": list(targets)})
    except InputError as error:
        _give_up(str(error), 2)


def _fetch(folder: str) -> None:
    from fluxml.tracking.addresses import FETCHED, download

    try:
        download(sys.stdin.readline().rstrip("\n"), f"{folder}/download").rename(f"{folder}/{FETCHED}")
    except InputError as error:
        _give_up(str(error), 2)


def main(job: str, *arguments: str) -> NoReturn:
    tune_process()
    reasons = []
    with ExitStack() as locks:
        if job == "check":
            _check(*arguments)
        elif job == "fetch":
            _fetch(*arguments)
        elif job == "sync":
            try:
                reasons = [deliver(queue, []) for queue in _taken_over(list(map(Path, arguments)), locks)]
            except ValueError as error:
                reasons = [str(error)]
        else:
            reasons = [_follow(arguments[0], job == "follow", locks)]
        for reason in filter(None, reasons):
            _give_up(reason)
        os._exit(0)  # unloading mlflow takes a third of a second, which the command would wait for


if __name__ == "__main__":
    main(*sys.argv[1:])
