from pathlib import Path
from typing import Annotated

import typer

from fluxml.cli.display import print_note, print_registered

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
    from fluxml.tracking import settling
    from fluxml.tracking.connection import Connection
    from fluxml.tracking.journal import JOURNAL

    for folder in outboxes or []:
        if not (folder / JOURNAL).exists():
            raise InputError(f"{folder} is not the outbox of a command.")
    with Connection() as store:
        settled = settling.sync(store, [folder.resolve() for folder in outboxes] if outboxes else None)
    print_registered(settled.registered)
    for note in settled.notes:
        print_note(note)
    if settled.unsent:
        raise StorageError(settled.unsent)
    if outboxes and not settled.sent:
        raise InputError("That outbox belongs to a command that is still running.")
    print(
        f"The tracking of {settled.sent} command(s) was sent."
        if settled.sent
        else "Nothing is waiting for this store."
    )
