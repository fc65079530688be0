import shlex
from pathlib import Path
from typing import Annotated

import typer

from fluxml.cli.options import Assignments

app = typer.Typer()


@app.command()
def init(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or globs.")],
    target: Annotated[
        str, typer.Option(metavar="NAME", help="The variable to predict. Default: a guess.")
    ] = "",
    inputs: Annotated[
        str, typer.Option(metavar="A,B", help="What to predict it from. Default: selected.")
    ] = "",
    assignments: Assignments = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The study file to write.")] = Path("study.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace that file if it exists.")] = False,
) -> None:
    """Write a commented study file for your data."""
    from fluxml.settings import parse_assignments
    from fluxml.studies.starter import write_study

    named = {"target": target, "inputs": [name.strip() for name in inputs.split(",") if name.strip()]}
    overrides = {key: value for key, value in named.items() if value} | parse_assignments(assignments or [])
    study = write_study(files, out, overrides, force)
    print(
        f"Wrote {out}, to {study.task} {', '.join(study.target)}. Read it, then: fluxml run {shlex.quote(str(out))}"
    )
