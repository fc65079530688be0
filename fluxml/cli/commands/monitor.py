from typing import Annotated

import typer

from fluxml.cli.display import print_finished, print_frame
from fluxml.cli.options import Out

app = typer.Typer()


@app.command()
def monitor(
    model_uri: Annotated[
        str, typer.Argument(metavar="URI", help="Such as models:/NAME@champion, or a result folder.")
    ],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, or a station store.")],
    out: Out = "",
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A key of site, data or prepare that differs here."),
    ] = None,
) -> None:
    """Hold a saved model against new measurements, and say whether it has drifted."""
    from fluxml.settings import parse_assignments
    from fluxml.studies import monitoring

    finished = monitoring.monitor(model_uri, files, out, parse_assignments(assignments or []))
    assert finished.results
    print_frame(
        "The new rows, beside the test at the same time of year.", finished.results.scores(["variable"])
    )
    print_finished(finished)
