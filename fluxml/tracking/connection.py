"""A command's line to the tracking store, by way of a sender: a process that has MLflow and makes the requests.

So a command never imports mlflow, and a store that is slow or away holds up no model.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from fluxml.system.process import QUIET_MLFLOW, thread_variables
from fluxml.tracking.events import Event
from fluxml.tracking.failures import StoreAway
from fluxml.tracking.messages import Begin, Call, Flush, Patience, Receipt
from fluxml.tracking.store import RETRIES, tracking_uri

if TYPE_CHECKING:
    from mlflow import MlflowClient

T = TypeVar("T")
P = ParamSpec("P")

ONE_REQUEST = 60  # seconds
BRIEF = Patience(failing=2, hanging=ONE_REQUEST)  # for a store that has just answered, or just failed to


def usual_patience() -> Patience:
    seconds = float(os.environ.get("FLUXML_TRACKING_WAIT") or 60)
    return Patience(seconds, seconds + ONE_REQUEST)


class SenderKilled(StoreAway):
    """The next request starts another."""


class Connection:
    """The sender starts with the first message. A request that fails raises `StoreAway` or `Rejected`."""

    def __init__(self, patience: Patience | None = None) -> None:
        self.patience = patience or usual_patience()
        self._sender: subprocess.Popen[bytes] | None = None
        self._answer_due = False
        self._has_events = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @contextmanager
    def with_patience(self, patience: Patience) -> Iterator[None]:
        usual, self.patience = self.patience, patience
        try:
            yield
        finally:
            self.patience = usual

    def begin(self, outbox: Path | None, fresh: bool) -> None:
        self._has_events = True
        self._write(Begin(outbox, fresh))

    def send(self, *events: Event) -> None:
        """It returns at once."""
        for event in events:
            self._write(event)

    def flush(self) -> Receipt:
        """Wait until the events since `begin` have arrived."""
        self._write(Flush(self.patience))
        return self._answer()

    def call(
        self, function: "Callable[Concatenate[MlflowClient, P], T]", *arguments: P.args, **none: P.kwargs
    ) -> T:
        """Have the sender call a function with its client, and again if the store fails. It takes no keywords."""
        return self.ask(function, *arguments, **none)()

    def ask(
        self, function: "Callable[Concatenate[MlflowClient, P], T]", *arguments: P.args, **none: P.kwargs
    ) -> Callable[[], T]:
        """The same, for a caller who has other work to do. What is returned waits for the answer."""
        assert not none
        self._write(Call(function, arguments, self.patience))
        self._answer_due = True
        return self._answer

    def close(self) -> None:
        """A sender that still has events is waited for, as it ends the runs that are open."""
        sender, self._sender = self._sender, None
        if sender:
            if self._answer_due and not self._has_events:
                sender.kill()
            sender.communicate()

    def _write(self, message: Event | Begin | Flush | Call) -> None:
        self._sender = self._sender or _start_sender()
        assert self._sender.stdin
        with suppress(OSError):  # a sender that has died is found out when its answer is due
            self._sender.stdin.write(pickle.dumps(message))
            self._sender.stdin.flush()

    def _answer(self) -> Any:
        assert self._sender and self._sender.stdout
        try:
            answer = pickle.load(self._sender.stdout)
        except (EOFError, pickle.UnpicklingError):
            status = self._sender.wait()
            self.close()
            if status < 0:
                raise SenderKilled("the sending process was killed") from None
            raise StoreAway("it does not answer") from None
        self._answer_due = False
        if isinstance(answer, Exception):
            raise answer
        return answer


def _start_sender() -> "subprocess.Popen[bytes]":
    """It has a session of its own, so that it can still end the runs when a signal has ended this process."""
    environment = {
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
        **QUIET_MLFLOW,
        **os.environ,
        RETRIES: "2",  # at once; it is the sender that waits
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
        "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
        "MLFLOW_TRACKING_URI": tracking_uri(),
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        **thread_variables(1),
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "fluxml.tracking.sender"],
        env=environment,
        start_new_session=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
