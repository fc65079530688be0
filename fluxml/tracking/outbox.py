"""The queue on disk of what a command has for the tracking store.

An outbox is a folder with a journal and the files that the journal names. It goes when all of it has arrived.
Sending a record twice does no harm, so nothing notes how far the sending has come.
"""

import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from fluxml.system.folders import copy_files, state_folder
from fluxml.tracking.journal import HEADER, JOURNAL, Record, lines
from fluxml.tracking.store import SQLITE, store_key, tracking_uri

SET_ASIDE = "set-aside"
SENDER_SECONDS = 30  # how long a sender that has outlived its command is waited for


def places() -> list[Path]:
    """Where outboxes for the present store lie, best first."""
    uri = tracking_uri()
    home = state_folder() / "outbox" / store_key()
    if uri.startswith(SQLITE):
        return [Path(f"{uri.removeprefix(SQLITE)}.outbox"), home]
    return [home, Path.cwd() / ".fluxml-outbox" / store_key()]


class Outbox:
    """The writing end. If its disk gives out, it moves to the next of the `places`; `folder` is None after the last."""

    def __init__(self) -> None:
        self.id = f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}"
        self.records: list[Record] = []
        self.folder: Path | None = None
        self._places = iter(places())
        self._held: dict[Path, filelock.BaseFileLock] = {}
        self._move()

    def add(self, records: Sequence[Record]) -> None:
        self.records += records
        try:
            if self.folder:
                with (self.folder / JOURNAL).open("a") as journal:
                    journal.write(lines(records))
        except OSError:
            self._move()

    def keep(self, folder: Path, names: list[str]) -> Path | None:
        """A folder in which these files stay as they are now, or None if there is no room for them."""
        if not self.folder:
            return None
        kept = self.folder / uuid.uuid4().hex[:8]
        try:
            copy_files(folder, names, kept, link=True)
        except OSError:
            shutil.rmtree(kept, ignore_errors=True)
            return None
        return kept

    def hold(self, content: bytes) -> str:
        """The path of a file with this content, or nothing if there is no room for it."""
        if not self.folder:
            return ""
        path = self.folder / uuid.uuid4().hex[:8]
        try:
            path.write_bytes(content)
        except OSError:
            return ""
        return str(path)

    def close(self) -> None:
        """Leave what has not been discarded to later commands."""
        waiting = self.folder is not None and (self.folder / JOURNAL).exists()
        for folder, lock in self._held.items():
            lock.release()
            if not waiting:
                discard(folder)

    def _move(self) -> None:
        if self.folder:
            with suppress(OSError):
                (self.folder / JOURNAL).unlink()
        self.folder = None
        for place in self._places:
            folder = place / self.id
            with suppress(OSError):
                folder.mkdir(parents=True)
                self._held[folder] = _writer_lock(folder)
                self._held[folder].acquire()
                (folder / JOURNAL).write_text(HEADER + lines(self.records))
                self.folder = folder
                return


def waiting() -> list[Path]:
    """The outboxes for the present store, oldest first, whether or not their commands have ended."""
    found = [journal.parent for place in places() for journal in place.glob(f"*/{JOURNAL}")]
    return sorted(found, key=lambda folder: folder.name)


@contextmanager
def taken_over(folder: Path) -> Iterator[bool]:
    """Hold an outbox whose command has ended. Gives False if another process has it, or has sent it."""
    lock = _writer_lock(folder)
    try:
        lock.acquire()
        with sender_lock(folder):
            pass
    except OSError:  # a timeout is one
        lock.release()
        yield False
        return
    try:
        yield (folder / JOURNAL).exists()
    finally:
        lock.release()
        if not (folder / JOURNAL).exists():
            discard(folder)


def sender_lock(folder: Path) -> filelock.BaseFileLock:
    """Held by the process that sends the outbox's events, which may outlive its command for a moment."""
    return filelock.FileLock(f"{folder}.sender", timeout=SENDER_SECONDS)


def _writer_lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(f"{folder}.writer", timeout=0)


def discard(folder: Path) -> None:
    with suppress(OSError):
        (folder / JOURNAL).unlink(missing_ok=True)  # first, so that no half of an outbox is sent again
        shutil.rmtree(folder, ignore_errors=True)
        for ending in ("writer", "sender"):
            Path(f"{folder}.{ending}").unlink(missing_ok=True)


def set_aside(folder: Path, reasons: list[str]) -> Path:
    """Move an outbox to where no command looks for it, with a note of what the store will never take."""
    aside = folder if folder.parent.name == SET_ASIDE else folder.parent / SET_ASIDE / folder.name
    try:
        aside.parent.mkdir(exist_ok=True)
        (folder / "reasons.txt").write_text("".join(f"{reason}\n" for reason in reasons), encoding="utf-8")
        return folder.rename(aside)
    except OSError:
        return folder
