"""What a command keeps until it has succeeded, so that the same command resumes after a kill."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import filelock

from fluxml.data.table import DAY
from fluxml.system.folders import state_folder

KEPT_SECONDS = 30 * DAY


@dataclass(frozen=True)
class Workspace:
    """A resumed command has the `token` of the one that was killed, so it registers nothing a second time.

    There is no `folder` for an untracked command, or where the disk has no room for one.
    """

    folder: Path | None
    token: str


@contextmanager
def open_workspace(key: str) -> Iterator[Workspace]:
    """Commands with the same key that run at the same time get one each. It goes when the block ends well."""
    try:
        folder, lock = _hold(key)
    except OSError:
        yield Workspace(None, uuid.uuid4().hex)
        return
    try:
        yield Workspace(folder, _token(folder))
        with suppress(OSError):
            (folder / "token").unlink()
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def _hold(key: str) -> tuple[Path, filelock.BaseFileLock]:
    parent = state_folder() / "fits"
    parent.mkdir(parents=True, exist_ok=True)
    for old in parent.iterdir():
        with suppress(OSError):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(old)
    for number in count(1):
        folder = parent / f"{key}-{number}"
        lock = filelock.FileLock(f"{folder}.lock", timeout=0)
        with suppress(filelock.Timeout):
            lock.acquire()
            break
    folder.mkdir(exist_ok=True)
    folder.touch()
    return folder, lock


def _token(folder: Path) -> str:
    file = folder / "token"
    with suppress(OSError):
        if token := file.read_text():
            return token
    token = uuid.uuid4().hex
    with suppress(OSError):
        file.write_text(token)
    return token
