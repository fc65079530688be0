"""The folder of a command's results. It holds one run, and never costs the user a file."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import filelock

from fluxml.errors import InputError, StorageError

LISTING, LOCK = ".fluxml-files", ".fluxml-lock"
SUMMARY, MODEL = "summary.json", "model"
TABLES = ["predictions", "scores", "trials", "leaderboard", "filled", "daily", "monthly", "annual"]
REPORT = [
    "report.html",
    SUMMARY,
    "settings.yaml",
    "figures/*.png",
    "figures/*.svg",
    "tables/*.csv",
    *(f"{n}.csv" for n in TABLES),
]


def state_folder() -> Path:
    """Where fluxml keeps what has no place beside a tracking store."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "fluxml"  # noqa: PTH111


def files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def run_files(folder: Path) -> list[str]:
    """The files that an earlier run has left in a folder. Without a listing, its summary vouches for the usual ones."""
    with suppress(OSError, ValueError):
        listed = json.loads((folder / LISTING).read_bytes())
        return [name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve())]
    with suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((folder / SUMMARY).read_bytes())["versions"]["fluxml"]:
            return _matching(folder, REPORT)
    return []


def refuse_overwriting(inputs: Iterable[str | Path], outputs: Iterable[Path], out: str | Path) -> None:
    present = [Path(path) for path in inputs if Path(path).exists()]
    for output in filter(Path.exists, outputs):
        for path in (path for path in present if path.samefile(output)):
            raise InputError(f"--out {out} would overwrite the input {path}. Choose another --out.")


def check_inputs(out: str | Path | None, inputs: Iterable[str | Path]) -> None:
    if out:
        refuse_overwriting(
            inputs, [Path(out, name) for name in run_files(Path(out)) + _reserved(Path(out))], out
        )


class ResultFolder:
    """`trouble` tells of a write that failed, after which `path` is another folder that took the results."""

    def __init__(self, path: Path) -> None:
        self.path, self.trouble = path, ""
        self.names: list[str] = []

    def write(self, fill: Callable[[Path], object]) -> None:
        """Add what `fill` puts into an empty folder. The earlier run's files go only once that has succeeded."""
        try:
            self._add(fill)
        except OSError as failure:
            lost = f"Results cannot be written to {self.path}: {failure.strerror or failure}."
            earlier, names, self.names = self.path, self.names, []
            try:
                self.path = _new_folder(state_folder() / "results", earlier.resolve().name)
                self._add(lambda stage: copy_files(earlier, names, stage))
                self._add(fill)
            except OSError:
                raise StorageError(f"{lost} Make room, or choose another --out.") from None
            self.trouble = f"{lost} They are in {self.path} instead, and no model was registered."

    def part(self, name: str) -> "ResultFolder":
        """The files that have been written under a subfolder."""
        part = ResultFolder(self.path / name)
        part.names = [each.removeprefix(f"{name}/") for each in self.names if each.startswith(f"{name}/")]
        return part

    def _add(self, fill: Callable[[Path], object]) -> None:
        with TemporaryDirectory(prefix=".fluxml-", dir=self.path) as scratch:
            (stage := Path(scratch, "files")).mkdir()
            fill(stage)
            new, listing = files_in(stage), Path(scratch, LISTING)
            names = sorted({*self.names, *new})
            listing.write_text(json.dumps(names))
            for name in [] if self.names else run_files(self.path):
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):  # a folder that still holds something stays
                    for parent in Path(name).parents[:-1]:
                        (self.path / parent).rmdir()
            listing.replace(self.path / LISTING)
            for name in new:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(self.path / name)
            self.names = names


@contextmanager
def result_folder(
    out: str | Path | None, name: str, inputs: Iterable[str | Path] = (), parts: Iterable[str] = ()
) -> Iterator[ResultFolder]:
    """Hold `out`, or else a new folder in ./results. One that cannot be used, or its subfolders `parts`, is refused now."""
    check_inputs(out, inputs)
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
        inner = [f"{part}/{each}" for part in parts for each in _reserved(path / part)]
        for foreign in sorted({*_reserved(path), *inner} - set(run_files(path))):
            raise InputError(
                f"{path / foreign} is no earlier run's, and might be overwritten. Choose another --out."
            )
        yield ResultFolder(path)
    finally:
        with suppress(OSError):
            (path / LOCK).unlink()
            if not out:
                path.rmdir()
        lock.release()


def copy_files(source: Path, names: Iterable[str], target: Path, link: bool = False) -> None:
    """With `link`, a copy on the same disk takes no room."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            if link:
                (target / name).hardlink_to(source / name)
                continue
        shutil.copyfile(source / name, target / name)


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for number in count(1):
        with suppress(FileExistsError):
            (path := parent / (stem if number == 1 else f"{stem}-{number}")).mkdir()
            break
    return path


def _reserved(folder: Path) -> list[str]:
    return _matching(folder, [*REPORT, MODEL, f"{MODEL}/**/*"])


def _matching(folder: Path, patterns: list[str]) -> list[str]:
    found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return [path.relative_to(folder).as_posix() for path in found]
