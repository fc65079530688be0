"""Where a sweep's state is kept, held by one driver at a time.

The locks are the operating system's or the database's, so they go when the driver goes, even if it is killed.
"""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import BaseStorage, InMemoryStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from fluxml.errors import InputError, StorageError
from fluxml.system.sharing import quiet_logger

TAKEN = "Another process is running this sweep. Wait for it to end, or choose another --name."
PATIENCE = 120  # seconds that a database may be away


class _Held(JournalFileOpenLock):
    """The journal has one writer. Optuna's own lock would outlive a driver that is killed in mid-write."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@contextmanager
def open_storage(location: str | None, key: str) -> Iterator[BaseStorage]:
    """`location` is a folder of journals, or a SQLite or PostgreSQL URL. `key` is fit to be a file's name.

    Without a location, the state is in memory. While it is open, Optuna does not announce each trial.
    """
    with quiet_logger("optuna", logging.WARNING), ExitStack() as stack:
        if location is None:
            yield InMemoryStorage()
            return
        # It would print a traceback for a lost connection.
        stack.enter_context(quiet_logger("sqlalchemy.pool", logging.CRITICAL))
        try:
            if "://" in location:
                storage, reconnect = _database(stack, location, key)
            else:
                storage = _journal(stack, Path(location), key)
                reconnect = None
        except filelock.Timeout:
            raise InputError(TAKEN) from None
        except OSError as failure:
            raise InputError(
                f"The sweep cannot be kept in {failure.filename}: {failure.strerror}. "
                "Give --storage a folder, or a database's URL."
            ) from None
        except (sqlalchemy.exc.SQLAlchemyError, ImportError) as failure:
            raise InputError(
                f"The database in --storage cannot be used: {getattr(failure, 'orig', failure)}. Check the "
                "URL; PostgreSQL needs fluxml's 'postgres' extra."
            ) from None
        yield _patient(storage, reconnect)


def _journal(stack: ExitStack, folder: Path, key: str) -> BaseStorage:
    path = folder.expanduser().absolute() / f"{key}.journal"
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.enter_context(filelock.FileLock(f"{path}.lock", timeout=0))
    with path.open("a+b") as journal:  # a crash may have left half a line, which the next would be joined to
        journal.seek(0)
        journal.truncate(journal.read().rfind(b"\n") + 1)
    try:
        return JournalStorage(JournalFileBackend(str(path), _Held(str(path))))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is no sweep's journal. Choose another --name.") from None


def _database(stack: ExitStack, location: str, key: str) -> tuple[BaseStorage, Callable[[], None]]:
    """The storage, and a function that takes hold of the sweep again, once the database has restarted."""
    url = sqlalchemy.make_url(location)
    url = url.set(drivername="postgresql") if url.drivername == "postgres" else url
    backend = url.get_backend_name()
    if backend not in ("sqlite", "postgresql") or not url.database:
        raise InputError("--storage takes a folder, sqlite:///FILE or postgresql://USER@HOST/DATABASE.")
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    if backend == "sqlite":
        stack.enter_context(filelock.FileLock(f"{url.database}.{key}.lock", timeout=0))
    held: list[sqlalchemy.Connection] = []

    def release() -> None:
        while held:
            held.pop().invalidate()

    def hold() -> None:
        release()
        held.append(engine.connect())
        number = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])
        take_lock = sqlalchemy.func.pg_try_advisory_lock(number).select()
        if backend == "postgresql" and not held[0].scalar(take_lock):
            raise InputError(TAKEN)

    stack.callback(release)
    hold()
    if sqlalchemy.inspect(held[0]).has_table("model_versions"):
        raise InputError(
            "The database in --storage is MLflow's, whose tables collide with Optuna's. Give another."
        )
    storage = RDBStorage(url.render_as_string(hide_password=False))
    stack.callback(storage.engine.dispose)
    return storage, hold


def _patient(storage: BaseStorage, reconnect: Callable[[], None] | None) -> BaseStorage:
    """Make each of the storage's methods wait for a database that is away, and fail with one message."""
    lost = (OSError, sqlalchemy.exc.OperationalError, sqlalchemy.exc.InterfaceError, StorageInternalError)
    deadline: float | None = None

    def call(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        nonlocal deadline
        while True:
            try:
                result = method(*arguments, **options)
                deadline = None
                return result
            except lost as failure:
                deadline = deadline or time.monotonic() + PATIENCE
                if reconnect is None or time.monotonic() > deadline:
                    cause = getattr(failure, "orig", None) or failure.__cause__ or failure
                    reason = str(cause).partition("\n")[0]
                    raise StorageError(
                        f"The sweep's state cannot be saved: {reason}. Once that is mended, the same command "
                        "resumes it with all its finished trials."
                    ) from None
                time.sleep(1)
                with suppress(*lost):
                    reconnect()

    for name in dir(BaseStorage):
        if not name.startswith("_") and name != "remove_session":
            setattr(storage, name, partial(call, getattr(storage, name)))
    return storage
