"""The whole of `fluxml pretrain`: read many towers, train the network with checkpoints, and track it."""

import pickle
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from fluxml.data.options import DataOptions, Site
from fluxml.errors import InputError, suggest
from fluxml.execution.progress import Progress, silent
from fluxml.models.devices import resolve_device
from fluxml.models.threads import thread_limit
from fluxml.sources.opening import Source
from fluxml.sources.series import SeriesSources
from fluxml.studies.outputs import open_output, summary_of, write_summary
from fluxml.tower.pretrained.network import FORMAT_VERSION, save_network
from fluxml.tower.pretrained.training import Tower, Training, TrainingOptions

WEIGHTS, CHECKPOINT = "weights.safetensors", "checkpoint.pt"


class Pretraining(TrainingOptions):
    data: DataOptions = DataOptions()


@dataclass(frozen=True)
class Pretrained:
    weights: Path
    summary: dict[str, Any]
    unsent: str


def run_pretraining(
    settings: Pretraining,
    data: Source = (),
    out: str | Path | None = None,
    device: str = "auto",
    threads: int = 1,
    progress: Progress = silent,
) -> Pretrained:
    """Train on the towers in `data`. The same call with the same `out` goes on from its last checkpoint."""
    started, place = time.perf_counter(), resolve_device(device)
    sources = SeriesSources(data, settings.data, Site(), "tower")
    towers, digests = _towers(sources, settings.leave_out, progress)
    about = {
        "towers": digests,
        "settings": settings.model_dump(mode="json", exclude={"data", "checkpoint_steps"}),
    }
    training = Training(towers, settings, place)
    if out and Path(out, CHECKPOINT).exists():
        training.resume(_checkpoint(Path(out, CHECKPOINT), about))

    def keep(stage: Path) -> None:
        torch.save({"format_version": FORMAT_VERSION, "about": about, **training.state()}, stage / CHECKPOINT)
        save_network(training.network, stage / WEIGHTS, about | {"steps_done": len(training.losses)})

    with open_output(out, "pretrain", sources.files, "gapfill", "pretrain") as output, thread_limit(threads):
        output.run.log({"pretrain": about["settings"], "towers": list(digests), "device": str(place)})
        for name, digest in digests.items():
            output.run.log_data(name, digest)
        for done in training.steps():
            if done % settings.checkpoint_steps == 0:
                output.folder.write(keep)
                output.run.log(metrics={"steps_done": done})
                progress("training", done, settings.steps)
        output.folder.write(keep)
        curve = pd.Series(training.losses).rolling(200, 1).mean().tolist()
        content = about | {"loss": curve[-1], "timings": {"total": round(time.perf_counter() - started, 2)}}
        output.folder.write(
            lambda stage: write_summary(stage, summary_of(" ".join(digests.values()), content))
        )
        output.run.log(curves={"loss": curve})
        output.run.log_folder(output.folder)
    return Pretrained(output.folder.path / WEIGHTS, output.summary, output.unsent)


def _towers(
    sources: SeriesSources, leave_out: list[str], progress: Progress
) -> tuple[list[Tower], dict[str, str]]:
    for name in (name for name in leave_out if name not in sources.names):
        raise InputError(f"There is no tower '{name}' to leave out. {suggest(name, sources.names)}")
    names, towers, digests = sorted(set(sources.names) - set(leave_out)), [], {}
    if not names:
        raise InputError("All towers are left out, so there is nothing to train on.")
    for name in names:
        table = sources.table(name)
        towers.append(Tower.of(table))
        digests[name] = table.digest()
        progress("data", len(towers), len(names))
    return towers, digests


def _checkpoint(path: Path, about: dict[str, Any]) -> dict[str, Any]:
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if (state["format_version"], state["about"]) == (FORMAT_VERSION, about):
            return state
    except (OSError, EOFError, RuntimeError, LookupError, TypeError, pickle.UnpicklingError):
        pass
    raise InputError(f"{path} is no checkpoint of these towers and settings. Choose another --out.")
