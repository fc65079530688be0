"""The queue on disk of what a command has for the tracking store.

An outbox is a folder with `events.jsonl` and the files that its events name. It goes when all of it has
arrived. Sending an event twice does no harm, so nothing records how far the sending has come.
"""

import json
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from fluxml.errors import check_format
from fluxml.system.folders import copy_files, state_folder
from fluxml.tracking.store import SQLITE, store_key, tracking_uri

FORMAT_VERSION = 1
JOURNAL = "events.jsonl"

Event = dict[str, Any]  # `do` names a method of `Delivery`, and the rest are its arguments


def places() -> list[Path]:
    """Where outboxes for the present store lie, best first."""
    uri, home = tracking_uri(), state_folder() / "outbox" / store_key()
    if uri.startswith(SQLITE):
        return [Path(f"{uri.removeprefix(SQLITE)}.outbox"), home]
    return [home, Path.cwd() / ".fluxml-outbox" / store_key()]


def lines(events: Iterable[Event]) -> str:
    return "".join(f"{json.dumps(event)}\n" for event in events)


class Outbox:
    """The writing end. If its disk gives out, it moves to the next of the `places`; `folder` is None after the last."""

    def __init__(self) -> None:
        self.id = f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}"
        self.events: list[Event] = []
        self.folder: Path | None = None
        self._places, self._held = iter(places()), list[tuple[Path, filelock.BaseFileLock]]()
        self._move()

    def add(self, events: list[Event]) -> None:
        self.events += events
        try:
            if self.folder:
                with (self.folder / JOURNAL).open("a") as journal:
                    journal.write(lines(events))
        except OSError:
            self._move()

    def keep(self, folder: Path, names: list[str]) -> Path:
        """A folder in which these files stay as they are now, even if a later run replaces them."""
        if self.folder:
            kept = self.folder / uuid.uuid4().hex[:8]
            try:
                copy_files(folder, names, kept, link=True)
                return kept
            except OSError:
                shutil.rmtree(kept, ignore_errors=True)
        return folder.absolute()

    def hold(self, content: bytes) -> str:
        """The path of a file with this content, or nothing if there is no room for it."""
        with suppress(OSError):
            if self.folder:
                (path := self.folder / uuid.uuid4().hex[:8]).write_bytes(content)
                return str(path)
        return ""

    def close(self, delivered: bool) -> None:
        for folder, lock in self._held:
            lock.release()
            if delivered:
                discard(folder)

    def _move(self) -> None:
        if self.folder:
            with suppress(OSError):
                (self.folder / JOURNAL).unlink()
        self.folder = None
        for folder in (place / self.id for place in self._places):
            with suppress(OSError):
                folder.mkdir(parents=True)
                self._held.append((folder, lock := filelock.FileLock(f"{folder}.writer")))
                lock.acquire()
                (folder / JOURNAL).write_text(lines([{"format_version": FORMAT_VERSION}, *self.events]))
                self.folder = folder
                return


def left_behind() -> list[Path]:
    """The outboxes of commands that have ended, oldest first."""
    found = [journal.parent for place in places() for journal in place.glob(f"*/{JOURNAL}")]
    return sorted(filter(is_abandoned, found), key=lambda folder: folder.name)


def is_abandoned(folder: Path) -> bool:
    try:
        with filelock.FileLock(f"{folder}.writer", timeout=0):
            return True
    except OSError:  # a timeout is one
        return False


@contextmanager
def sending(folder: Path, wait: float) -> Iterator[None]:
    """Hold an outbox against other senders."""
    with filelock.FileLock(f"{folder}.sender", timeout=wait):
        yield


def read_events(folder: Path) -> list[Event]:
    """Half a line, as a killed writer leaves it, is dropped. An outbox that has gone has no events."""
    try:
        header, *events = map(json.loads, (folder / JOURNAL).read_text().split("\n")[:-1] or ["{}"])
    except FileNotFoundError:
        return []
    check_format(str(folder), header.get("format_version", 0), FORMAT_VERSION)
    return events


def discard(folder: Path) -> None:
    with suppress(OSError):
        (folder / JOURNAL).unlink(missing_ok=True)  # first, so that no half of an outbox is sent again
        shutil.rmtree(folder, ignore_errors=True)
        for ending in ("writer", "sender"):
            Path(f"{folder}.{ending}").unlink(missing_ok=True)
