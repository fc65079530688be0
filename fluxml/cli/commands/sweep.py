from contextlib import ExitStack
from typing import Annotated

import typer

from fluxml.cli.display import print_finished, progress_bars
from fluxml.cli.options import (
    EXTRA_KEYS,
    Address,
    Assignments,
    Data,
    Device,
    Each,
    GpusPerTrial,
    Out,
    StudyName,
    Threads,
    Workers,
    device_for,
    given,
    study_from,
)

app = typer.Typer()


@app.command(context_settings=EXTRA_KEYS)
def sweep(
    context: typer.Context,
    study: StudyName,
    model: Annotated[
        str, typer.Option(metavar="A,B|all", help="The models whose settings are searched; all: the study's.")
    ],
    trials: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Trials in all, those of earlier runs included. Default: 30, or several models' --timeout.",
        ),
    ] = None,
    space: Annotated[
        str, typer.Option(metavar="FILE", help="A search space. Default: the model's own.")
    ] = "",
    name: Annotated[
        str,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The same name resumes the sweep. Default: one made from the data and settings.",
        ),
    ] = "",
    sampler: Annotated[str, typer.Option(metavar="tpe|random|grid", help="How settings are chosen.")] = "tpe",
    pruner: Annotated[
        str, typer.Option(metavar="median|none", help="How poor trials are ended early.")
    ] = "median",
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Start no trial after this time.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Judge each trial on this many periods.")] = 1,
    storage: Annotated[
        str,
        typer.Option(
            metavar="URL",
            envvar="FLUXML_STORAGE",
            help="A folder or database for the sweep's state. Default: beside the tracking store.",
        ),
    ] = "",
    data: Data = None,
    assignments: Assignments = None,
    each: Each = False,
    out: Out = "",
    workers: Workers = None,
    address: Address = None,
    gpus_per_trial: GpusPerTrial = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Search models' settings on validation rows, then test and register the best."""
    settings = study_from(context, study, assignments, out)

    from fluxml.execution import open_executor
    from fluxml.studies.sweep import SweepOptions, open_sweep, sweep_each
    from fluxml.studies.sweep_setup import searched

    texts = {"space": space or None, "name": name or None, "storage": storage or None}
    options = SweepOptions.parse(
        {
            "model": model,
            "trials": trials,
            "sampler": sampler,
            "pruner": pruner,
            "timeout": timeout,
            "folds": folds,
        }
        | texts
    )
    device = device_for(searched(settings, model, options.space)[0], device, gpus_per_trial)
    with ExitStack() as stack:
        held = None if each else stack.enter_context(open_sweep(settings, options, given(data)))
        executor = stack.enter_context(open_executor(workers, address, gpus_per_trial, device, threads))
        progress = stack.enter_context(progress_bars())
        finished = (
            held.run(executor, out, progress)
            if held
            else sweep_each(settings, options, given(data), out, executor, progress)
        )
    if held:
        print(f"The sweep is called {held.name}. More --trials or a longer --timeout continue it.")
    print_finished(finished)
