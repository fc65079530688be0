"""Where a sweep's state is kept, held by one driver at a time.

The locks are the operating system's or the database's, so they go when the driver goes, even if it is killed.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
import sqlalchemy
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.storages.journal._file import BaseJournalFileLock

from fluxml.errors import InputError

TAKEN = "Another process is running this sweep. Wait for it to end, or choose another --name."


class _Held(BaseJournalFileLock):
    """The journal has one writer. Optuna's own lock would outlive a driver that is killed in mid-write."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


@contextmanager
def open_storage(location: str, key: str) -> Iterator[BaseStorage]:
    """`location` is a folder of journals, or a SQLite or PostgreSQL URL. `key` is fit to be a file's name."""
    with ExitStack() as stack:
        try:
            in_database = "://" in location
            storage = _database(stack, location, key) if in_database else _journal(stack, Path(location), key)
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
        yield storage


def _journal(stack: ExitStack, folder: Path, key: str) -> BaseStorage:
    path = folder.expanduser().absolute() / f"{key}.journal"
    path.parent.mkdir(parents=True, exist_ok=True)
    stack.enter_context(filelock.FileLock(f"{path}.lock", timeout=0))
    with path.open("a+b") as journal:  # a crash may have left half a line, which the next would be joined to
        journal.seek(0)
        journal.truncate(journal.read().rfind(b"\n") + 1)
    try:
        return JournalStorage(JournalFileBackend(str(path), _Held()))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is no sweep's journal. Choose another --name.") from None


def _database(stack: ExitStack, location: str, key: str) -> BaseStorage:
    url = sqlalchemy.make_url(location)
    backend = url.get_backend_name()
    if backend not in ("sqlite", "postgresql") or not url.database:
        raise InputError("--storage takes a folder, sqlite:///FILE or postgresql://USER@HOST/DATABASE.")
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
    connection = stack.enter_context(engine.connect())
    if backend == "sqlite":
        stack.enter_context(filelock.FileLock(f"{url.database}.{key}.lock", timeout=0))
    else:
        number = int.from_bytes(hashlib.sha256(key.encode()).digest()[:7])
        if not connection.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_lock(number))):
            raise InputError(TAKEN)
    if sqlalchemy.inspect(connection).has_table("model_versions"):
        raise InputError(
            "The database in --storage is MLflow's, whose tables collide with Optuna's. Give another."
        )
    storage = RDBStorage(location)
    stack.callback(storage.engine.dispose)
    return storage
