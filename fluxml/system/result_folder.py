"""The folder of a command's results. It holds one whole run, and never costs the user a file."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import filelock

from fluxml.errors import InputError, StorageError
from fluxml.system import replacing
from fluxml.system.folders import SUMMARY, copy_files, files_in, state_folder

LOCK = ".fluxml-lock"


class ResultFolder:
    """What is written waits in `stage`, and takes the earlier run's place at `commit`.

    `trouble` tells of a write that failed. `path` is then another folder, which has taken the results.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.trouble = ""

    @property
    def stage(self) -> Path:
        return self.path if self.trouble else self.path / replacing.NEW

    @property
    def names(self) -> list[str]:
        """The run's files, once they have been committed."""
        return files_in(self.path) if self.trouble else replacing.run_files(self.path)

    def write(self, fill: Callable[[Path], object]) -> None:
        """`fill` adds files to the folder that it is given. If the disk gives out, it is called again with another."""
        try:
            self.stage.mkdir(exist_ok=True)
            fill(self.stage)
        except OSError as failure:
            self._evade(failure, fill)

    def commit(self) -> None:
        if self.trouble or not self.stage.exists():
            return
        try:
            replacing.replace_files(self.path)
        except OSError as failure:
            self._evade(failure, lambda stage: None)

    def _evade(self, failure: OSError, fill: Callable[[Path], object]) -> None:
        cause = failure.strerror or str(failure)
        if isinstance(failure, PermissionError) and failure.filename:
            cause += f" ({Path(failure.filename).name} may be open in another program)"
        lost = f"Results cannot be written to {self.path}: {cause}."
        try:
            elsewhere = _new_folder(state_folder() / "results", self.path.resolve().name)
            copy_files(self.stage, files_in(self.stage), elsewhere)
            fill(elsewhere)
        except OSError:
            raise StorageError(f"{lost} Make room, or choose another --out.") from None
        self.path = elsewhere
        self.trouble = f"{lost} They are in {elsewhere} instead, and no model was registered."


@contextmanager
def result_folder(
    out: str | Path | None, name: str, inputs: Iterable[str | Path] = (), files: Iterable[str] = (SUMMARY,)
) -> Iterator[ResultFolder]:
    """Hold `out`, or else a new folder in ./results. A block that ends well commits what it has written.

    A folder is refused now if it cannot be used, or if any of the `files` to come would overwrite one of the user's.
    """
    try:
        path = Path(out) if out else _new_folder(Path("results"), name)
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / LOCK, timeout=0)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another run is writing to {out}. Wait for it, or choose another --out.") from None
    except OSError as failure:
        raise InputError(
            f"Results cannot be written to {out or 'results'}: {failure.strerror}. Choose another --out."
        ) from None
    try:
        with suppress(OSError):  # the exchange has then been undone
            replacing.finish_replacing(path)
        replacing.clear_leftovers(path)
        check_inputs(path, inputs)
        if foreign := replacing.in_the_way(path, files):
            raise InputError(
                f"{foreign[0]} is no earlier run's, and would be overwritten. Choose another --out."
            )
        folder = ResultFolder(path)
        yield folder
        folder.commit()
    finally:
        with suppress(OSError):  # an interruption may have come among the moves
            replacing.finish_replacing(path)
        replacing.clear_leftovers(path)
        with suppress(OSError):
            (path / LOCK).unlink()
            if not out:
                path.rmdir()
        lock.release()


def mend(folder: Path) -> None:
    """Before a folder is read: finish the exchange of its results, if a kill has cut that short."""
    if (folder / replacing.PLAN).exists():
        with suppress(OSError), filelock.FileLock(folder / LOCK, timeout=5):
            replacing.finish_replacing(folder)


def check_inputs(out: str | Path | None, inputs: Iterable[str | Path]) -> None:
    """Refuse a folder whose earlier results are among the inputs, as the new ones would replace them."""
    if out:
        refuse_overwriting(inputs, [Path(out, name) for name in replacing.run_files(Path(out))], out)


def refuse_overwriting(inputs: Iterable[str | Path], outputs: Iterable[Path], out: str | Path) -> None:
    present = [Path(path) for path in inputs if Path(path).exists()]
    for output in filter(Path.exists, outputs):
        for path in present:
            if path.samefile(output):
                raise InputError(f"--out {out} would overwrite the input {path}. Choose another --out.")


def read_summary(folder: Path) -> dict[str, Any]:
    """Empty if the folder has none."""
    try:
        return json.loads((folder / SUMMARY).read_bytes())
    except (OSError, ValueError):
        return {}


def summary_text(summary: Mapping[str, Any]) -> str:
    return json.dumps(summary, indent=2, ensure_ascii=False)


def update_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    """Replace the folder's summary, if it is still that of the same run."""
    if read_summary(folder).get("key") == summary["key"]:
        with suppress(OSError), TemporaryDirectory(prefix=".fluxml-", dir=folder) as scratch:
            Path(scratch, SUMMARY).write_text(summary_text(summary), encoding="utf-8")
            Path(scratch, SUMMARY).replace(folder / SUMMARY)


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        path = parent / (stem if number == 1 else f"{stem}-{number}")
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path
