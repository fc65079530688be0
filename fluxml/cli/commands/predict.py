from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def predict(
    model_uri: Annotated[str, typer.Argument(help="Such as models:/NAME@champion.")],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, or a station store.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the predictions go.")],
) -> None:
    """Predict from a file with a logged model."""
    from fluxml.studies import predicting

    print(f"{len(predicting.predict(model_uri, files, out)):,} predictions written to {out}")
