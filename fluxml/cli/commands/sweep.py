from functools import partial
from typing import Annotated

import typer

from fluxml.cli.display import print_finished, print_frame, print_leaderboard, print_scores, progress_bars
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
    from fluxml.io.export import read_written
    from fluxml.studies.driver import drive_each
    from fluxml.studies.sweep import SweepCommand, SweepOptions, open_sweep
    from fluxml.studies.sweep_setup import searched

    values = {
        "model": model,
        "trials": trials,
        "sampler": sampler,
        "pruner": pruner,
        "timeout": timeout,
        "folds": folds,
    }
    options = SweepOptions.parse(
        values | {"space": space or None, "name": name or None, "storage": storage or None}
    )
    swept_study, _ = searched(settings, model, options.space)
    device = device_for(swept_study, device, gpus_per_trial)
    start_workers = partial(open_executor, workers, address, gpus_per_trial, device, threads)
    if each:
        with start_workers() as executor, progress_bars() as progress:
            board = drive_each(SweepCommand(settings, options), given(data), out, executor, progress)
        return print_leaderboard(board)
    with (
        open_sweep(settings, options, given(data)) as held,
        start_workers() as executor,
        progress_bars() as progress,
    ):
        finished = held.run(executor, out, progress)
    print(f"The sweep is called {held.name}. More --trials or a longer --timeout continue it.")
    assert finished.folder
    if finished.results:
        print_scores(finished.results.results)
    else:
        count = finished.summary["sweep"]["trials"]
        caption = f"The sweep had finished before, with {count} trials. These are its test scores."
        print_frame(caption, read_written(finished.folder / "tables" / "scores.csv"))
    return print_finished(finished)
