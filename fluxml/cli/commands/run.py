from typing import Annotated

import typer

from fluxml.cli.display import print_finished, progress_bars
from fluxml.cli.options import EXTRA_KEYS, Assignments, Data, Out, StudyName, given, study_from

app = typer.Typer()


@app.command(context_settings=EXTRA_KEYS)
def run(
    context: typer.Context,
    study: StudyName,
    data: Data = None,
    models: Annotated[str, typer.Option(metavar="A,B", help="Run only these models.")] = "",
    assignments: Assignments = None,
    out: Out = "",
) -> None:
    """Compare a study's models, track them in MLflow and register the best."""
    settings = study_from(context, study, [*(assignments or []), f"models=[{models}]" if models else ""])

    from fluxml.studies.runner import run_study

    with progress_bars() as progress:
        finished = run_study(settings, given(data), out, progress=progress)
    print_finished(finished)
