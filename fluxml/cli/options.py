"""Arguments that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fluxml.evaluation.study import Study

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A built-in study's name, or a study file.")]
Data = Annotated[
    list[str] | None,
    typer.Option(
        "--data", metavar="PATH", help="A data file; repeat for more. Default: a simulated example."
    ),
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a study key; the value is YAML.")
]
Out = Annotated[
    str, typer.Option(metavar="DIR", help="The folder for the results. Default: a new one in ./results.")
]

Each = Annotated[bool, typer.Option("--each", help="Do it for every series by itself, with a leaderboard.")]

# Where trials run: the arguments of `fluxml.execution.open_executor`, with its defaults.
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers", min=0, metavar="N", help="Run N trials at a time on Ray; 0 runs all in this process."
    ),
]
Address = Annotated[
    str | None,
    typer.Option(
        "--address", metavar="RAY", envvar="FLUXML_ADDRESS", help="Join this Ray cluster: HOST:PORT or auto."
    ),
]
GpusPerTrial = Annotated[
    float | None,
    typer.Option(
        "--gpus-per-trial",
        "--gpus_per_trial",  # as `mlflow run -P` spells it
        metavar="F",
        help="GPUs, or a share of one, for each network. Default: a quarter, or more if it needs that.",
    ),
]
Device = Annotated[str, typer.Option("--device", metavar="auto|cpu|cuda", help="Where networks train.")]
Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="Threads for each trial. Default: 1."),
]

# `mlflow run -P key=value` passes a parameter that it does not know as `--key value`.
EXTRA_KEYS = {"allow_extra_args": True, "ignore_unknown_options": True}


def given(values: Sequence[str] | None) -> list[str]:
    """Without the empty texts that an MLflow project passes for parameters left at their defaults."""
    return [value for value in values or [] if value]


def device_for(study: "Study", device: str, gpus_per_trial: float | None) -> str:
    """A study without networks takes no GPU unless asked."""
    from fluxml.evaluation.candidates import model_kinds
    from fluxml.execution.supply import uses_gpu

    networks = any(uses_gpu(kind, {}) for kind in model_kinds(study).values())
    return "cpu" if device == "auto" and gpus_per_trial is None and not networks else device


def study_from(context: typer.Context, study: str, assignments: Sequence[str] | None, out: str) -> "Study":
    from fluxml.errors import InputError
    from fluxml.settings import parse_assignments
    from fluxml.studies.loading import load_study
    from fluxml.system.result_folder import check_inputs

    check_inputs(out, [study])
    words = iter(context.args)
    extras = []
    for word in words:
        if not word.startswith("--"):
            raise InputError(f"'{word}' is not expected here. Each data file needs its own --data.")
        extras.append(word[2:] if "=" in word else f"{word[2:]}={next(words, '')}")
    return load_study(study, parse_assignments([*given(assignments), *extras]))
