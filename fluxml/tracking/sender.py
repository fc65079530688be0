"""The process that makes a command's requests to the tracking store, in their order, and repeats those that fail.

It reads pickled messages from standard input and answers on standard output. While nobody waits for it, it tries
for as long as it takes. If its command dies, it ends the open runs as KILLED.
"""

import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NoReturn

from fluxml.errors import StorageError
from fluxml.system.process import tune_process
from fluxml.tracking import outbox
from fluxml.tracking.connection import usual_patience
from fluxml.tracking.events import End, Event, missing_ends
from fluxml.tracking.failures import Rejected, StoreRefuses, explained
from fluxml.tracking.journal import read_journal
from fluxml.tracking.messages import Begin, Call, Flush, Patience
from fluxml.tracking.store import SQLITE, own_client, tracking_uri

if TYPE_CHECKING:
    from fluxml.tracking.delivery import Delivery

SHORT_PATIENCE = 3  # seconds: with a store that answers and refuses, or after an interruption
LONGEST_PAUSE = 3


class Inbox:
    """The messages that have yet to be dealt with; None follows the last. `patience` is set while someone waits."""

    def __init__(self) -> None:
        self.messages: deque[Event | Begin | Flush | Call | None] = deque()
        self.news = threading.Semaphore(0)
        self.patience: Patience | None = None
        self.progress = time.monotonic()
        self.interrupted = False
        self.closed = False

    def listen(self, stream: BinaryIO) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._put(pickle.load(stream))
        self.closed = True
        self._put(None)

    def next(self) -> Event | Begin | Flush | Call | None:
        self.news.acquire()
        return self.messages.popleft()

    def watch(self) -> NoReturn:
        """End the process if a request hangs."""
        while not ((patience := self.patience) and self.idle_seconds() > patience.hanging):
            time.sleep(1)
        os._exit(1)

    def idle_seconds(self) -> float:
        return time.monotonic() - self.progress

    def _put(self, message: Event | Begin | Flush | Call | None) -> None:
        if message is None or isinstance(message, Flush | Call):
            self.progress = time.monotonic()
            self.patience = message.patience if message else usual_patience()
        if isinstance(message, End):
            self.interrupted = message.status == "KILLED"
        self.messages.append(message)
        self.news.release()


class Sender:
    def __init__(self, inbox: Inbox, answers: BinaryIO) -> None:
        self.inbox = inbox
        self.answers = answers
        self.delivery: Delivery | None = None
        self.outbox: Path | None = None
        self.events: list[Event] = []
        self.given_up: StorageError | None = None  # why the rest of the outbox is not tried
        self.locks = ExitStack()

    def serve(self) -> None:
        while message := self.inbox.next():
            match message:
                case Begin():
                    self._begin(message)
                case Flush():
                    self._answer(self._flush())
                case Call():
                    self._answer(self._outcome(partial(_call, message)))
                case _:
                    self.events.append(message)
                    self._deliver(message)
        if self.delivery:
            self._finish_alone()

    def _begin(self, message: Begin) -> None:
        from fluxml.tracking.delivery import Delivery

        self.delivery = Delivery(message.fresh)
        self.outbox = message.outbox
        self.events = []
        self.given_up = None
        if self.outbox:
            with suppress(OSError):  # a full disk does not hold up the sending
                self.locks.enter_context(outbox.sender_lock(self.outbox))

    def _deliver(self, event: Event) -> None:
        assert self.delivery
        if self.given_up:
            if isinstance(event, End):  # what is missing must not keep a run from ending
                with suppress(Exception):
                    self.delivery.apply(event)
            return
        outcome = self._outcome(partial(self.delivery.apply, event))
        if isinstance(outcome, Rejected):
            self.delivery.reject(event, str(outcome))
        elif isinstance(outcome, StorageError):
            self.given_up = outcome

    def _flush(self) -> object:
        assert self.delivery
        answer = self.given_up or self.delivery.receipt()
        self.delivery = None
        self.locks.close()
        return answer

    def _finish_alone(self) -> None:
        """An outbox stays for the next command unless it holds only events, and all have arrived."""
        assert self.delivery
        for end in missing_ends(self.events):
            self._deliver(end)
        if self.given_up or self.delivery.rejected or not self.outbox:
            return
        if len(read_journal(self.outbox).records) == len(self.events):
            outbox.discard(self.outbox)

    def _outcome(self, request: Callable[[], Any]) -> Any:
        """The request's result, or else its last failure."""
        started = time.monotonic()
        while True:
            try:
                result = request()
            except Exception as error:
                failure = explained(error)
            else:
                self.inbox.progress = time.monotonic()
                return result
            if isinstance(failure, Rejected) or self._is_out_of_patience(failure):
                return failure
            time.sleep(min(0.1 + (time.monotonic() - started) / 5, LONGEST_PAUSE))

    def _is_out_of_patience(self, failure: StorageError) -> bool:
        if not (patience := self.inbox.patience):
            return False
        is_brief = (
            self.inbox.interrupted
            or self.inbox.closed
            or isinstance(failure, StoreRefuses)
            or tracking_uri().startswith(SQLITE)
        )
        return self.inbox.idle_seconds() > (
            min(patience.failing, SHORT_PATIENCE) if is_brief else patience.failing
        )

    def _answer(self, answer: object) -> None:
        self.inbox.patience = usual_patience() if self.inbox.closed else None
        with suppress(OSError):  # the command may have died
            self.answers.write(pickle.dumps(answer))
            self.answers.flush()


def _call(call: Call) -> Any:
    return call.function(own_client(), *call.arguments)


def main() -> NoReturn:
    tune_process()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer
    inbox = Inbox()
    threading.Thread(target=inbox.listen, args=[sys.stdin.buffer], daemon=True).start()
    threading.Thread(target=inbox.watch, daemon=True).start()
    Sender(inbox, answers).serve()
    os._exit(0)  # unloading mlflow takes a third of a second, which the command would wait for


if __name__ == "__main__":
    main()
