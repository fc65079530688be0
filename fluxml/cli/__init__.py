"""The command line: parsing and printing only."""

import importlib
import io
import os
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

import fluxml
from fluxml.cli import commands
from fluxml.errors import InputError

app = typer.Typer(
    help=fluxml.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)


def _print_version(asked: bool) -> None:
    if asked:
        print(fluxml.__version__)
        raise typer.Exit


@app.callback()
def _start(
    directory: Annotated[
        Path | None,
        typer.Option("-C", exists=True, file_okay=False, help="Work as if started in this folder."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    if directory:
        os.chdir(directory)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # end open runs, as Ctrl-C does
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe's encoding may lack a unit's symbol
    try:
        app(prog_name="fluxml")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
