"""What every command does with its results: they reach the disk first, and the tracking store after."""

import json
import platform
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fluxml
from fluxml.errors import StorageError
from fluxml.models.threads import thread_limit
from fluxml.system.folders import SUMMARY, ResultFolder, result_folder
from fluxml.system.versions import versions
from fluxml.tracking.entries import safe_key
from fluxml.tracking.runs import Run, parent_run


@dataclass(frozen=True)
class Output:
    """A command's folder and its run. What the store adds to the summary is there once the run has been sent."""

    folder: ResultFolder
    run: Run
    home: Path | None = None  # where the folder's files will end up, if they are written elsewhere first

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads((self.folder.path / SUMMARY).read_bytes())

    @property
    def unsent(self) -> str:
        """A message on what has not reached the tracking store, or nothing."""
        return self.run.channel.trouble


@contextmanager
def open_output(
    out: str | Path | None,
    label: str,
    inputs: Iterable[Path],
    experiment: str,
    name: str,
    parts: Iterable[str] = (),
) -> Iterator[Output]:
    """A run that could not write to its own folder fails, though its results are kept."""
    with (
        result_folder(out, safe_key(label), inputs, parts) as folder,
        parent_run(experiment, name) as run,
        thread_limit(1),
    ):
        yield Output(folder, run)
        if folder.trouble:
            raise StorageError(folder.trouble)


def summary_of(digest: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """`key` tells this summary from a later run's in the same folder."""
    return {
        "run_id": None,
        "run_url": None,
        **content,
        "data_digest": digest,
        "versions": {"fluxml": fluxml.__version__, "python": platform.python_version(), **versions()},
        "key": uuid.uuid4().hex,
    }


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")
