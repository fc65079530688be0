"""Replacing one run's files by another's, as a whole, in a folder that may hold the user's files too.

The new files wait in `NEW` until they are complete. A plan of the exchange is then written, the old files move
to `OLD`, and the new ones move in. If a move fails, all are undone. If the process is killed among these moves,
the next one to open the folder reads the plan and finishes them.
"""

import errno
import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fluxml.system.folders import SUMMARY, files_in

LISTING = ".fluxml-files"
PLAN = ".fluxml-exchange"
NEW = ".fluxml-new"
OLD = ".fluxml-old"
SAME_MINUTE = 60


def run_files(folder: Path) -> list[str]:
    """The files that an earlier run has left in a folder."""
    try:
        listed = json.loads((folder / LISTING).read_bytes())
    except (OSError, ValueError):
        return _unlisted_files(folder)
    return [name for name in listed if ".." not in Path(name).parts and not Path(name).is_absolute()]


def is_whole(folder: Path) -> bool:
    """Whether a run has written to the folder, and all of its files are still there."""
    names = run_files(folder)
    return bool(names) and not (folder / PLAN).exists() and all((folder / name).is_file() for name in names)


def in_the_way(folder: Path, names: Iterable[str]) -> list[Path]:
    """What no run has written, and would have to go if files of these names were put into the folder."""
    own = set(run_files(folder))
    found = []
    for name in names:
        path = folder / name
        if name not in own and (path.exists() or path.is_symlink()):
            found.append(path)
        for parent in Path(name).parents[:-1]:
            if parent.as_posix() not in own and (folder / parent).is_file():
                found.append(folder / parent)
    return found


def replace_files(folder: Path) -> None:
    """Put the files of `NEW` in the place of the earlier run's. After an error, both are where they were."""
    new = files_in(folder / NEW)
    if foreign := in_the_way(folder, new):
        raise FileExistsError(errno.EEXIST, f"{foreign[0]} is no earlier run's, and would be overwritten")
    old = [name for name in run_files(folder) if (folder / name).is_file()]
    (folder / NEW / LISTING).write_text(json.dumps(new))
    old += [LISTING] if (folder / LISTING).exists() else []
    new += [LISTING]
    # The summary leaves first and arrives last, so it never stands beside a part of a run.
    old.sort(key=lambda name: name != SUMMARY)
    new.sort(key=lambda name: name == SUMMARY)
    (folder / NEW / PLAN).write_text(json.dumps({"old": old, "new": new}))
    (folder / NEW / PLAN).replace(folder / PLAN)
    finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Carry out the folder's plan, if it has one, from wherever it was left. The caller holds the folder's lock."""
    try:
        plan = json.loads((folder / PLAN).read_bytes())
    except FileNotFoundError:
        return
    arrived = {name for name in plan["new"] if not (folder / NEW / name).exists()}
    try:
        for name in plan["old"]:
            if name not in arrived and (folder / name).is_file():
                _move(name, folder, folder / OLD)
        for name in plan["new"]:
            if name not in arrived:
                _move(name, folder / NEW, folder)
    except OSError:
        _undo(folder, plan["old"], plan["new"])
        raise
    (folder / PLAN).unlink()
    _remove_empty_folders(folder, plan["old"])
    clear_leftovers(folder)


def clear_leftovers(folder: Path) -> None:
    """Remove the files of a run that was never completed, and those of one that has been replaced."""
    if not (folder / PLAN).exists():
        shutil.rmtree(folder / NEW, ignore_errors=True)
        shutil.rmtree(folder / OLD, ignore_errors=True)


def _undo(folder: Path, old: list[str], new: list[str]) -> None:
    for name in reversed(new):
        if not (folder / NEW / name).exists():
            _move(name, folder, folder / NEW)
    for name in reversed(old):
        if (folder / OLD / name).exists():
            _move(name, folder / OLD, folder)
    (folder / PLAN).unlink()
    _remove_empty_folders(folder, new)


def _move(name: str, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


def _remove_empty_folders(folder: Path, names: list[str]) -> None:
    for name in names:
        with suppress(OSError):  # a folder that still holds something stays
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()


def _unlisted_files(folder: Path) -> list[str]:
    """Version 0.2.0 wrote no listing. Its summary tells which command ran, and its figures are as old as its report."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        is_a_run = "fluxml" in summary["versions"]
        written = (folder / "report.html").stat().st_mtime
    except (OSError, ValueError, LookupError, TypeError):
        return []
    if not is_a_run:
        return []
    names = [SUMMARY, "report.html", "scores.csv"]
    if "annual" in summary:
        names += ["filled.csv", "daily.csv", "monthly.csv", "annual.csv"]
    else:
        names += ["predictions.csv", "settings.yaml"]
    if "sweep" in summary:
        names.append("trials.csv")
    for file in [*folder.glob("figures/*.png"), *folder.glob("tables/*.csv")]:
        if abs(file.stat().st_mtime - written) < SAME_MINUTE:
            names.append(file.relative_to(folder).as_posix())
    return [name for name in names if (folder / name).is_file()]
