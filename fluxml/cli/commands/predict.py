import os
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def predict(
    model_uri: Annotated[str, typer.Argument(help="Such as models:/NAME@champion, or a result folder.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, or a station store.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the predictions go.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="A key of site, data or prepare, such as site.latitude=52."
        ),
    ] = None,
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where networks run.")] = "",
) -> None:
    """Predict from a file with a saved model."""
    from fluxml.models.devices import DEVICE_VARIABLE, resolve_device
    from fluxml.settings import parse_assignments
    from fluxml.studies import predicting

    if device:
        os.environ[DEVICE_VARIABLE] = device
        resolve_device("auto")
    rows = predicting.predict(model_uri, files, out, parse_assignments(assignments or []))
    print(f"{len(rows):,} predictions written to {out}")
    for flag, count in rows["flag"][rows["flag"] != "complete"].value_counts().items():
        print(f"{count:,} of them are flagged {flag}.")
