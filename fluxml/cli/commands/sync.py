from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def sync(
    outboxes: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[OUTBOX]...", exists=True, file_okay=False, help="Default: all that wait for this store."
        ),
    ] = None,
) -> None:
    """Send the tracking that earlier commands could not."""
    from fluxml.errors import InputError, StorageError
    from fluxml.tracking import outbox, runs

    for folder in outboxes or []:
        if not ((folder / outbox.JOURNAL).exists() and outbox.is_abandoned(folder)):
            raise InputError(f"{folder} is not the outbox of a command that has ended.")
    count, trouble = runs.sync(outboxes or [])
    if trouble:
        raise StorageError(f"Not everything has reached the tracking store: {trouble}. Nothing is lost.")
    print(f"The tracking of {count} command(s) was sent." if count else "Nothing is waiting for this store.")
