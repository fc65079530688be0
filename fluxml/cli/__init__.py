"""The command line: parsing and printing only."""

import atexit
import gc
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
from fluxml.errors import InputError, StorageError
from fluxml.passwords import Censored, holds_password
from fluxml.system.process import QUIET_MLFLOW, thread_variables, tune_process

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
    tune_process()
    atexit.register(gc.freeze)  # or Python's last collection goes through every object of the libraries
    os.environ.update(thread_variables(1) | os.environ)  # a trial that is given more starts them itself
    os.environ.update(QUIET_MLFLOW | os.environ)
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # MLflow's own seven take four minutes
    for name in ("SIGTERM", "SIGHUP"):  # end open runs, as Ctrl-C does; under nohup, SIGHUP stays ignored
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a pipe's encoding may lack a unit's symbol
    sys.stderr = Censored(sys.stderr)
    try:
        if "MLFLOW_RUN_ID" in os.environ and any(map(holds_password, sys.argv)):
            raise InputError(
                "'mlflow run' has logged its parameters, so the password among them is now in the tracking store. "
                "Change that password, and give the new one in PGPASSWORD."
            )
        app(prog_name="fluxml")
    except (InputError, StorageError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
