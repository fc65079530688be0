"""`fluxml pretrain`: train the gap-filling network on many towers."""

import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import torch

from fluxml.data.options import DataOptions, Site
from fluxml.errors import InputError, suggest
from fluxml.execution.progress import Progress
from fluxml.models.devices import resolve_device
from fluxml.models.threads import thread_limit
from fluxml.sources.opening import Source
from fluxml.sources.series import SeriesSources
from fluxml.studies.command import Command, Context
from fluxml.tower.pretrained.network import FORMAT_VERSION, save_network
from fluxml.tower.pretrained.training import Tower, Training, TrainingOptions

WEIGHTS = "weights.safetensors"
CHECKPOINT = "checkpoint.pt"
LOSS_STEPS = 200  # the loss that is reported is the mean of so many steps


class Pretraining(TrainingOptions):
    data: DataOptions = DataOptions()


@dataclass(frozen=True)
class Towers:
    towers: list[Tower]
    digests: dict[str, str]
    files: list[Path]
    name: str = "towers"

    def digest(self) -> str:
        return " ".join(self.digests.values())


@dataclass(frozen=True)
class Trained:
    training: Training
    about: dict[str, Any]  # the towers and the settings, which a checkpoint must share


class PretrainCommand(Command[Towers, Trained, Trained]):
    name = "pretrain"
    outputs: ClassVar[list[str]] = [WEIGHTS, CHECKPOINT]
    incidental: ClassVar[set[str]] = {"checkpoint_steps"}
    settings: Pretraining

    def __init__(self, settings: Pretraining, device: str = "auto", threads: int = 1) -> None:
        super().__init__(settings)
        self.device = resolve_device(device)
        self.threads = threads

    def read(self, source: Source, progress: Progress) -> Towers:
        sources = SeriesSources(source, self.settings.data, Site(), "tower")
        for name in self.settings.leave_out:
            if name not in sources.names:
                raise InputError(f"There is no tower '{name}' to leave out. {suggest(name, sources.names)}")
        names = sorted(set(sources.names) - set(self.settings.leave_out))
        if not names:
            raise InputError("All towers are left out, so there is nothing to train on.")
        found = Towers([], {}, sources.files)
        for done, name in enumerate(names, 1):
            table = sources.table(name)
            found.towers.append(Tower.of(table))
            found.digests[name] = table.digest()
            progress("towers", done, len(names))
        return found

    def prepare(self, data: Towers, context: Context) -> Trained:
        """Hours of training in `out` are gone on from, and never replaced by those of other towers or settings."""
        settings = self.settings.model_dump(mode="json", exclude={"data", "checkpoint_steps"})
        trained = Trained(
            Training(data.towers, self.settings, self.device), {"towers": data.digests, "settings": settings}
        )
        earlier = context.out and context.out / CHECKPOINT
        if earlier and earlier.exists() and not _resume(trained, earlier):
            raise InputError(
                f"{earlier} is no checkpoint of these towers and settings. Choose another --out."
            )
        return trained

    def compute(self, prepared: Trained, context: Context) -> Trained:
        digests = prepared.about["towers"]
        context.run.log(
            {"pretrain": prepared.about["settings"], "towers": list(digests), "device": str(self.device)}
        )
        for name, digest in digests.items():
            context.run.log_data(name, digest)
        checkpoint = context.checkpoints and context.checkpoints / CHECKPOINT
        if checkpoint:
            _resume(prepared, checkpoint)
        with thread_limit(self.threads):
            for done in prepared.training.steps():
                if done % self.settings.checkpoint_steps == 0:
                    if checkpoint:
                        with suppress(OSError, RuntimeError):  # a full disk costs only the chance to resume
                            _keep(prepared, checkpoint)
                    context.run.log(metrics={"steps_done": done})
                    context.progress("training", done, self.settings.steps)
        return prepared

    def write(self, results: Trained, folder: Path, context: Context) -> dict[str, Any]:
        training = results.training
        _keep(results, folder / CHECKPOINT)
        save_network(training.network, folder / WEIGHTS, results.about | {"steps_done": len(training.losses)})
        curve = pd.Series(training.losses).rolling(LOSS_STEPS, 1).mean().tolist()
        context.run.log(curves={"loss": curve})
        return results.about | {"loss": curve[-1]}


def _keep(trained: Trained, path: Path) -> None:
    partial = path.with_suffix(".part")
    with partial.open("wb") as file:
        torch.save(
            {"format_version": FORMAT_VERSION, "about": trained.about, **trained.training.state()}, file
        )
    partial.replace(path)


def _resume(trained: Trained, path: Path) -> bool:
    """Whether the file is a checkpoint of this training, which then goes on from it."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if (state["format_version"], state["about"]) != (FORMAT_VERSION, trained.about):
            return False
    except (OSError, EOFError, RuntimeError, LookupError, TypeError, pickle.UnpicklingError):
        return False
    trained.training.resume(state)
    return True
