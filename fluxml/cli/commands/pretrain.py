from typing import Annotated

import typer

from fluxml.cli.display import print_run, progress_bars
from fluxml.cli.options import Device, Out, Threads, given

app = typer.Typer()


@app.command()
def pretrain(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Towers: a file or a folder for each.")
    ],
    leave_out: Annotated[str, typer.Option(metavar="A,B", help="Towers to keep for testing.")] = "",
    steps: Annotated[int | None, typer.Option(metavar="N", help="Steps of training. Default: 8000.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set a key, such as batch=16.")
    ] = None,
    out: Out = "",
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Train the pretrained gap filler on your own towers. The same command resumes."""
    from fluxml.settings import nested, parse_assignments
    from fluxml.studies.driver import drive
    from fluxml.studies.pretraining import WEIGHTS, PretrainCommand, Pretraining

    keys = {"leave_out": given([name.strip() for name in leave_out.split(",")]) or None, "steps": steps}
    options = {key: value for key, value in keys.items() if value is not None}
    settings = Pretraining.parse(nested(parse_assignments(given(assignments)) | options))
    with progress_bars() as progress:
        done = drive(PretrainCommand(settings, device, threads or 1), given(files), out, progress=progress)
    assert done.folder
    print(f"The loss in hidden gaps is {done.summary['loss']:.2f} of the first guess's.")
    print(f"Fill with them: fluxml gapfill FILE --set weights={done.folder / WEIGHTS}")
    print_run(done)
