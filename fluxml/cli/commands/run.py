from typing import Annotated

import typer

from fluxml.cli.display import print_finished, print_leaderboard, print_scores, progress_bars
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
def run(
    context: typer.Context,
    study: StudyName,
    data: Data = None,
    models: Annotated[str, typer.Option(metavar="A,B", help="Run only these models.")] = "",
    assignments: Assignments = None,
    each: Each = False,
    out: Out = "",
    workers: Workers = None,
    address: Address = None,
    gpus_per_trial: GpusPerTrial = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Compare a study's models, track them in MLflow and register the best."""
    settings = study_from(context, study, [*(assignments or []), f"models=[{models}]" if models else ""], out)

    from fluxml.execution import open_executor
    from fluxml.studies.driver import drive, drive_each
    from fluxml.studies.runner import RunCommand

    command = RunCommand(settings)
    device = device_for(settings, device, gpus_per_trial)
    with open_executor(workers, address, gpus_per_trial, device, threads) as executor:
        if each:
            with progress_bars() as progress:
                board = drive_each(command, given(data), out, executor, progress)
            return print_leaderboard(board)
        with progress_bars() as progress:
            finished = drive(command, given(data), out, executor, progress)
    assert finished.results
    print_scores(finished.results)
    return print_finished(finished)
