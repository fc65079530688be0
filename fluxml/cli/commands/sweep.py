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
    given,
    study_from,
)

app = typer.Typer()


@app.command(context_settings=EXTRA_KEYS)
def sweep(
    context: typer.Context,
    study: StudyName,
    model: Annotated[str, typer.Option(metavar="M", help="The model whose settings are searched.")],
    trials: Annotated[
        int, typer.Option(metavar="N", help="Trials in all, those of earlier runs included.")
    ] = 30,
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
    """Search a model's settings on validation rows, then test and register the best."""
    settings = study_from(context, study, assignments, out)

    from fluxml.execution import open_executor
    from fluxml.studies.sweep import SweepOptions, open_sweep, sweep_each, uses_gpus

    texts = {"space": space or None, "name": name or None, "storage": storage or None}
    options = SweepOptions.parse(
        {"model": model, "trials": trials, "sampler": sampler, "pruner": pruner, "timeout": timeout} | texts
    )
    if device == "auto" and gpus_per_trial is None and not uses_gpus(settings, model):
        device = "cpu"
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
        print(f"The sweep is called {held.name}. More --trials continue it.")
    print_finished(finished)
