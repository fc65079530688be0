"""Where fluxml keeps its state, and listing and copying the files of a folder."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# In a folder of results.
SUMMARY = "summary.json"
MODEL = "model"


def state_folder() -> Path:
    """Where fluxml keeps what has no place beside a tracking store."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "fluxml"  # noqa: PTH111


def files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def copy_files(source: Path, names: Iterable[str], target: Path, link: bool = False) -> None:
    """With `link`, a copy on the same disk takes no room."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            if link:
                (target / name).hardlink_to(source / name)
                continue
        shutil.copyfile(source / name, target / name)
