"""The folder that a workflow's results go to."""

import json
import platform
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fluxml
from fluxml.errors import InputError
from fluxml.tracking.entries import safe_key
from fluxml.tracking.registry import versions
from fluxml.tracking.runs import Run


def output_folder(out: str | Path | None, name: str) -> Path:
    """Make the folder now, so that a bad path is refused before any training."""
    folder = Path(out) if out else Path("results") / f"{safe_key(name)}-{time.strftime('%Y%m%d-%H%M%S')}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(dir=folder).cleanup()
    except OSError as failure:
        raise InputError(
            f"Results cannot be written to {folder}: {failure.strerror}. Choose another --out."
        ) from None
    return folder


@contextmanager
def staged(folder: Path, run: Run) -> Iterator[Path]:
    """An empty folder whose content goes to `folder` and to the run. The user's own files are never logged."""
    with TemporaryDirectory() as scratch:
        yield Path(scratch)
        for file in filter(Path.is_file, Path(scratch).rglob("*")):
            copy = folder / file.relative_to(scratch)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
        run.log_folder(Path(scratch))


def write_summary(folder: Path, run: Run, digest: str, content: dict[str, Any]) -> dict[str, Any]:
    summary = {
        "run_id": run.id,
        "run_url": run.url,
        **content,
        "data_digest": digest,
        "versions": {"fluxml": fluxml.__version__, "python": platform.python_version(), **versions()},
    }
    (folder / "summary.json").write_text(json.dumps(summary, indent=2, ensure_ascii=False), encoding="utf-8")
    return summary
